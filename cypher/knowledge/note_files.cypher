MATCH (store:CoherenceStore)
SET store.files = $files
