MATCH (store:CoherenceStore)
CALL () { MATCH (old:CoherenceNameRegistry) WHERE old.source IN keys($registries) DETACH DELETE old }
FOREACH (source IN [key IN keys($registries) WHERE $registries[key] IS NOT NULL] |
  CREATE (:CoherenceNameRegistry {source: source, names: $registries[source]}))
SET store.files = $files
