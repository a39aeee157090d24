MATCH (store:CoherenceStore)
SET store.loading = true
