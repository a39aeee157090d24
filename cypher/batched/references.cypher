UNWIND $rows AS row
MATCH (a), (b) WHERE elementId(a) = row[0] AND elementId(b) = row[1]
CREATE (a)-[:COREFERS {key: row[2], pronoun: row[3]}]->(b)
