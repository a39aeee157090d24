UNWIND $documents AS key
MATCH (document:CoherenceDocument {corpus: key.corpus, id: key.id})
// A long document's edges may not fit in one transaction, so its nodes are only marked here: see store/drafts.py.
CALL (document) {
  WITH document WHERE document.sentences > 100
  MATCH (document)-[owned:HAS_SENTENCE]->(sentence)
  OPTIONAL MATCH (sentence)-[:MENTIONS]->(phrase:Phrase)
  DELETE owned
  SET sentence:CoherenceWaste, phrase:CoherenceWaste
  REMOVE sentence:Sentence, phrase:Phrase
}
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
