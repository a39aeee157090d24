CYPHER replan=skip
UNWIND $batch.scores AS row
MATCH (document:CoherenceDocument {corpus: row.corpus, id: row.id}) USING INDEX document:CoherenceDocument(corpus, id)
CREATE (document)-[:SCORED]->(score:Score)
SET score = row.score
