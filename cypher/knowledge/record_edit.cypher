// Another tool has added or deleted facts. The first SET takes the lock, so that what follows sees no load begin.
MATCH (store:CoherenceStore)
SET store.only = true
WITH store
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
CALL () { MATCH (:CoherenceEntity)-[r:FACT]->() RETURN count(r) AS facts }
CALL () { MATCH (:CoherenceAlias)-[r:ALIAS_OF]->() RETURN count(r) AS aliases }
WITH store, [entities, facts, aliases] AS counts
WHERE store.loading IS NULL AND store.dropping IS NULL AND coalesce(store.counts <> counts, true)
SET store.counts = counts, store.revision = randomUUID()
