UNWIND $rows AS row
MATCH (phrase), (entity:CoherenceEntity {name: row[1]}) WHERE elementId(phrase) = row[0]
CREATE (phrase)-[:MATCHES]->(entity)
