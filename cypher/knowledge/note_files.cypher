MATCH (store:CoherenceStore)
CALL () { MATCH (old:CoherenceOwners) WHERE old.source IN keys($owners) DETACH DELETE old }
FOREACH (source IN [key IN keys($owners) WHERE $owners[key] IS NOT NULL] |
  CREATE (:CoherenceOwners {source: source, names: $owners[source]}))
SET store.files = $files
