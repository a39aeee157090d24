UNWIND $rows AS row
MATCH (a), (b) WHERE elementId(a) = row[0] AND elementId(b) = row[1]
CREATE (a)-[:MENTIONS {role: row[2]}]->(b)
