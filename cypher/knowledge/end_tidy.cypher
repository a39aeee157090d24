MATCH (store:CoherenceStore)
SET store.loading = null, store.dropping = null
