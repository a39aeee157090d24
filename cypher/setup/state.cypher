MATCH (store:CoherenceStore)
RETURN properties(store) AS store
