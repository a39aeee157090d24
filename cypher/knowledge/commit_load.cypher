// From here on, the facts marked with this load's number count.
MATCH (store:CoherenceStore)
SET store.loads = $load, store.revision = $revision, store.loading = null,
    store.starter = store.starter AND NOT $starter
