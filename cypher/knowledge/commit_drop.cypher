// From here on the source's facts are invisible, however long it takes to delete them.
MATCH (store:CoherenceStore)
CALL () { MATCH (old:CoherenceNameRegistry {source: $source}) DETACH DELETE old }
SET store.dropping = $source, store.counts = $counts, store.knowledge = $knowledge, store.files = $files
SET store.revision = CASE store.revision WHEN $before THEN $revision ELSE randomUUID() END
