UNWIND $rows AS row
MATCH (a), (b) WHERE elementId(a) = row[0] AND elementId(b) = row[1]
CREATE (a)-[:RELATED {relatedness: row[2], facts: row[3], via: row[4]}]->(b)
