// The last statement of each of our transactions, so that the others can be told.
MATCH (store:CoherenceStore)
SET store.writes = coalesce(store.writes, 0) + 1
