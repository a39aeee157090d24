// Until the load is committed, the previous count is the one that is used.
UNWIND $rows AS row
MATCH (subject:CoherenceEntity {name: row[1]}), (object:CoherenceEntity {name: row[3]})
MATCH (subject)-[fact:FACT {source: row[0], predicate: row[2]}]->(object)
SET fact.previous = fact.count
SET fact.count = row[4], fact.raised = $load
