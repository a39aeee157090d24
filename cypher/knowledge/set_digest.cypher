// The first SET takes the lock, so that no load commits between the test and the write.
MATCH (store:CoherenceStore)
SET store.only = true
WITH store WHERE store.revision = $revision
SET store.knowledge = $knowledge
