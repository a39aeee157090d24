MATCH (store:CoherenceStore {migrating: true})
CALL () { MATCH (lock:CoherenceLock) WHERE lock.name IS NULL DELETE lock }
CALL () { MATCH (node:CoherenceDraft) SET node:CoherenceWaste REMOVE node:CoherenceDraft }
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
CALL () { MATCH (:CoherenceEntity)-[r:FACT]->() RETURN count(r) AS facts }
CALL () { MATCH (:CoherenceAlias)-[r:ALIAS_OF]->() RETURN count(r) AS aliases }
SET store.migrating = null, store.writes = null, store.revision = randomUUID(),
    store.counts = [entities, facts, aliases]
