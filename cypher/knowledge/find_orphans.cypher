// An entity that the user has tied to nodes of their own stays.
MATCH (entity:CoherenceEntity)
WHERE NOT EXISTS { (entity)-[:FACT]-() } AND NOT EXISTS { (entity)-[other]-() WHERE type(other) <> 'MATCHES' }
RETURN elementId(entity) AS id
