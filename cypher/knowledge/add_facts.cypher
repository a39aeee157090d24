// Each entity is looked up once for the batch; a row refers to it by its index in $names.
UNWIND $names AS name
MERGE (entity:CoherenceEntity {name: name})
ON CREATE SET entity:Entity
WITH collect(entity) AS entities
UNWIND $rows AS row
WITH row, entities[row[1]] AS subject, entities[row[3]] AS object
CREATE (subject)-[:FACT {source: row[0], predicate: row[2], count: row[4], load: $load}]->(object)
