// An entity stays if the user has given it a label, a property or a relationship of their own.
MATCH (entity:CoherenceEntity)
WHERE NOT EXISTS { (entity)-[:FACT]-() }
  AND all(label IN labels(entity) WHERE label IN ['Entity', 'CoherenceEntity']) AND keys(entity) = ['name']
  AND NOT EXISTS { (entity)-[link]-(other) WHERE NOT (link:MATCHES AND other:Phrase|CoherenceDraft|CoherenceWaste) }
RETURN elementId(entity) AS id
