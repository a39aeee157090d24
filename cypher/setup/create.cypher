// An older store is marked with the new format before anything in it changes.
MERGE (store:CoherenceStore {only: true})
ON CREATE SET store.format = $format, store.id = randomUUID(), store.revision = randomUUID(),
              store.counts = [0, 0, 0], store.loads = 0, store.starter = $starter
WITH store WHERE store.format < $format
SET store.format = $format, store.migrating = true
