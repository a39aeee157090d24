// From here on, the changes tagged with this load's number are visible. It is `loading` until its retired facts are deleted.
// If the revision has changed meanwhile, the index that was made for $revision lacks that edit.
MATCH (store:CoherenceStore)
CALL () { MATCH (old:CoherenceNameRegistry) WHERE old.source IN keys($registries) DETACH DELETE old }
FOREACH (source IN [key IN keys($registries) WHERE $registries[key] IS NOT NULL] |
  CREATE (:CoherenceNameRegistry {source: source, names: $registries[source]}))
SET store.loads = $load, store.starter = store.starter AND NOT $starter, store.knowledge = $knowledge,
    store.files = $files, store.loading = CASE WHEN $retiring THEN true END
WITH store
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
SET store.counts = [entities] + $counts[1..],
    store.revision = CASE store.revision WHEN $before THEN $revision ELSE randomUUID() END
