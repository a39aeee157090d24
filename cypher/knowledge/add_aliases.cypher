UNWIND $rows AS row
MERGE (entity:CoherenceEntity {name: row[1]})
ON CREATE SET entity:Entity
CREATE (:Alias:CoherenceAlias {name: row[3]})-[:ALIAS_OF {source: row[0], load: $load}]->(entity)
