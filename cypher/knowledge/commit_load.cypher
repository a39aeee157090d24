// From here on, the facts marked with this load's number count.
// If the revision has changed meanwhile, the index that was made for $revision lacks that edit.
MATCH (store:CoherenceStore)
SET store.loads = $load, store.loading = null, store.starter = store.starter AND NOT $starter
WITH store
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
SET store.counts = [entities] + $counts[1..],
    store.revision = CASE store.revision WHEN $before THEN $revision ELSE randomUUID() END
