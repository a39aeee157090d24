UNWIND $rows AS row
CREATE (n)
SET n = row.properties, n:$(row.labels)
RETURN row.id AS old, elementId(n) AS new
