MATCH (store:CoherenceStore)
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
SET store.loading = null, store.dropping = null, store.counts = [entities] + store.counts[1..]
