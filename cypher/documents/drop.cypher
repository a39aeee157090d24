// After `clear`.
UNWIND $batch.documents AS key
MATCH (document:CoherenceDocument {corpus: key.corpus, id: key.id})
OPTIONAL MATCH (document)-[:SCORED]->(score:Score)
DETACH DELETE score, document
