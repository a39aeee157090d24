// The last statement of each of our transactions, so that other tools' transactions can be detected.
MATCH (store:CoherenceStore)
SET store.writes = coalesce(store.writes, 0) + 1
