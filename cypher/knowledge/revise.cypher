MATCH (store:CoherenceStore)
SET store.revision = randomUUID()
