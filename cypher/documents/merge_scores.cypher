// Gives a document the scores that only its earlier copy has.
UNWIND $documents AS key
MATCH (document:CoherenceDocument {corpus: key.corpus, id: key.id})
MATCH (:CoherenceDocument {corpus: key.corpus, id: key.renamed})-[scored:SCORED]->(score:Score)
WHERE NOT EXISTS { (document)-[:SCORED]->(:Score {method: score.method, options: score.options}) }
CREATE (document)-[:SCORED]->(score)
DELETE scored
