// Sentences and phrases are referred to by their places in the document's lists.
// A graph is reached by its number: held in a variable, it is charged to the memory limit at every step.
UNWIND range(0, size($graphs) - 1) AS g
MATCH (document:CoherenceDocument {corpus: $graphs[g].corpus, id: $graphs[g].id})
CREATE (document)-[:HAS_RECORD]->(:CoherenceRecord {json: $graphs[g].json})
WITH document, g
CALL (document, g) {
  UNWIND $graphs[g].sentences AS row
  CREATE (document)-[:HAS_SENTENCE]->(sentence:Sentence {index: row[0], text: row[1], start: row[2], end: row[3]})
  RETURN collect(sentence) AS sentences
}
CALL (g) {
  UNWIND $graphs[g].phrases AS row
  CREATE (phrase:Phrase {key: row[0], text: row[1]})
  RETURN collect(phrase) AS phrases
}
CALL (sentences) {
  UNWIND range(1, size(sentences) - 1) AS i
  WITH sentences[i - 1] AS a, sentences[i] AS b
  CREATE (a)-[:NEXT]->(b)
}
CALL (g, sentences) {
  UNWIND $graphs[g].entity_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:SHARES_ENTITY {weight: weight}]->(b)
}
CALL (g, sentences) {
  UNWIND $graphs[g].knowledge_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:KNOWLEDGE {weight: weight}]->(b)
}
CALL (g, sentences) {
  UNWIND $graphs[g].references AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row
  CREATE (a)-[:COREFERS {key: row[2], pronoun: row[3]}]->(b)
}
CALL (g, sentences, phrases) {
  UNWIND $graphs[g].mentions AS row
  WITH sentences[row[0]] AS sentence, phrases[row[1]] AS phrase, row[2] AS role
  CREATE (sentence)-[:MENTIONS {role: role}]->(phrase)
}
CALL (g, phrases) {
  UNWIND $graphs[g].links AS row
  WITH phrases[row[0]] AS a, phrases[row[1]] AS b, row
  CREATE (a)-[:RELATED {relatedness: row[2], facts: row[3], via: row[4]}]->(b)
}
CALL (g, phrases) {
  UNWIND $graphs[g].matches AS row
  MATCH (entity:CoherenceEntity {name: row[1]})
  WITH phrases[row[0]] AS phrase, entity
  CREATE (phrase)-[:MATCHES]->(entity)
}
