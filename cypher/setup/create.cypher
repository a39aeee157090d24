// An older store is marked with the new format before anything in it changes.
MERGE (store:CoherenceStore {only: true})
ON CREATE SET store += $properties, store.format = $format
WITH store WHERE store.format < $format
SET store.format = $format, store.migrating = true
