MATCH (:CoherenceCorpus {name: $corpus})-[:HAS_DOCUMENT]->(document:CoherenceDocument)
WITH document LIMIT 100
CALL (document) {
  MATCH (document)-[:HAS_SENTENCE]->()-[:MENTIONS]->(phrase:Phrase)
  WITH DISTINCT phrase
  DETACH DELETE phrase
}
CALL (document) {
  MATCH (document)-[:HAS_SENTENCE|HAS_RECORD|SCORED]->(part:Sentence|CoherenceRecord|Score)
  DETACH DELETE part
}
DETACH DELETE document
RETURN count(*) AS dropped
