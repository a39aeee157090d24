// Every relationship that the importer's files do not describe in full. `edited` marks a fact or alias among them.
MATCH (a)-[r]->(b)
WITH a, r, b,
     b:CoherenceEntity AND ((r:FACT AND a:CoherenceEntity) OR (r:ALIAS_OF AND a:CoherenceAlias)) AS edited
WHERE NOT edited OR r.source IS NULL OR (r:FACT AND (r.predicate IS NULL OR r.count IS NULL))
   OR any(key IN keys(r) WHERE NOT key IN ['source', 'predicate', 'count', 'load', 'raised', 'previous'])
RETURN edited, type(r) AS type, properties(r) AS properties, elementId(a) AS start, elementId(b) AS end
