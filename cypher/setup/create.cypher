MERGE (store:CoherenceStore {only: true})
ON CREATE SET store.format = $format, store.id = randomUUID(), store.revision = randomUUID(),
              store.writes = 0, store.loads = 0, store.starter = $starter
MERGE (:CoherenceLock)
