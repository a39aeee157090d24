// Sentences and phrases are referred to by their places in the document's lists.
UNWIND $graphs AS graph
MATCH (document:CoherenceDocument {corpus: graph.corpus, id: graph.id})
CREATE (document)-[:HAS_RECORD]->(:CoherenceRecord {json: graph.json})
WITH document, graph
CALL (document, graph) {
  UNWIND graph.sentences AS row
  CREATE (document)-[:HAS_SENTENCE]->(sentence:Sentence {index: row[0], text: row[1], start: row[2], end: row[3]})
  RETURN collect(sentence) AS sentences
}
CALL (graph) {
  UNWIND graph.phrases AS row
  CREATE (phrase:Phrase {key: row[0], text: row[1]})
  RETURN collect(phrase) AS phrases
}
CALL (sentences) {
  UNWIND range(1, size(sentences) - 1) AS i
  WITH sentences[i - 1] AS a, sentences[i] AS b
  CREATE (a)-[:NEXT]->(b)
}
CALL (graph, sentences) {
  UNWIND graph.entity_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:SHARES_ENTITY {weight: weight}]->(b)
}
CALL (graph, sentences) {
  UNWIND graph.knowledge_edges AS row
  WITH sentences[row[0]] AS a, sentences[row[1]] AS b, row[2] AS weight
  CREATE (a)-[:KNOWLEDGE {weight: weight}]->(b)
}
CALL (graph, sentences, phrases) {
  UNWIND graph.mentions AS row
  WITH sentences[row[0]] AS sentence, phrases[row[1]] AS phrase, row[2] AS role
  CREATE (sentence)-[:MENTIONS {role: role}]->(phrase)
}
CALL (graph, phrases) {
  UNWIND graph.links AS row
  WITH phrases[row[0]] AS a, phrases[row[1]] AS b, row
  CREATE (a)-[:RELATED {relatedness: row[2], facts: row[3]}]->(b)
}
CALL (graph, phrases) {
  UNWIND graph.matches AS row
  MATCH (entity:CoherenceEntity {name: row[1]})
  WITH phrases[row[0]] AS phrase, entity
  CREATE (phrase)-[:MATCHES]->(entity)
}
