// They stay visible until the load is committed.
UNWIND $rows AS row
MATCH (subject:CoherenceEntity {name: row[1]}), (object:CoherenceEntity {name: row[3]})
MATCH (subject)-[fact:FACT {source: row[0], predicate: row[2]}]->(object)
SET fact.retired = $load
