OPTIONAL MATCH (store:CoherenceStore)
RETURN coalesce(store.writes, 0) AS writes
