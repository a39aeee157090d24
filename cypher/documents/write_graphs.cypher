// Sentences and phrases are referred to by their indices in the document's lists.
// A graph is reached by its number: held in a variable, it is charged to the memory limit at every step.
CYPHER replan=skip
UNWIND range(0, size($batch.graphs) - 1) AS g
MATCH (document:CoherenceDocument {corpus: $batch.graphs[g].corpus, id: $batch.graphs[g].id})
USING INDEX document:CoherenceDocument(corpus, id)
CREATE (document)-[:HAS_RECORD]->(:CoherenceRecord {json: $batch.graphs[g].json})
WITH document, g
CALL (document, g) {
  UNWIND $batch.graphs[g].sentences AS row
  CREATE (document)-[:HAS_SENTENCE]->(sentence:Sentence {index: row[0], text: row[1], start: row[2], end: row[3]})
  RETURN collect(sentence) AS sentences
}
CALL (g) {
  UNWIND $batch.graphs[g].phrases AS row
  CREATE (phrase:Phrase {key: row[0], text: row[1]})
  RETURN collect(phrase) AS phrases
}
CALL (sentences) {
  UNWIND range(1, size(sentences) - 1) AS i
  WITH sentences[i - 1] AS a, sentences[i] AS b
  CREATE (a)-[:NEXT]->(b)
}
CALL (g, sentences) {
  UNWIND $batch.graphs[g].entity_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:SHARES_ENTITY {weight: weight}]->(b)
}
CALL (g, sentences) {
  UNWIND $batch.graphs[g].knowledge_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:KNOWLEDGE {weight: weight}]->(b)
}
CALL (g, sentences) {
  UNWIND $batch.graphs[g].references AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row
  CREATE (a)-[:COREFERS {key: row[2], pronoun: row[3]}]->(b)
}
CALL (g, sentences, phrases) {
  UNWIND $batch.graphs[g].mentions AS row
  WITH sentences[row[0]] AS sentence, phrases[row[1]] AS phrase, row[2] AS role
  CREATE (sentence)-[:MENTIONS {role: role}]->(phrase)
}
CALL (g, phrases) {
  UNWIND $batch.graphs[g].links AS row
  WITH phrases[row[0]] AS a, phrases[row[1]] AS b, row
  CREATE (a)-[:RELATED {relatedness: row[2], facts: row[3], via: row[4]}]->(b)
}
CALL (g, phrases) {
  UNWIND $batch.graphs[g].matches AS row
  MATCH (entity:CoherenceEntity {name: row[1]}) USING INDEX entity:CoherenceEntity(name)
  WITH phrases[row[0]] AS phrase, entity
  CREATE (phrase)-[:MATCHES]->(entity)
}
