UNWIND $rows AS row
MERGE (n:CoherenceEntity {name: row.properties.name})
SET n = row.properties, n:$(row.labels)
RETURN row.id AS old, elementId(n) AS new
