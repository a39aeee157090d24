// Deletes the documents' graphs.
UNWIND $batch.documents AS key
MATCH (document:CoherenceDocument {corpus: key.corpus, id: key.id})
// A long document's edges may not fit in one transaction, so its nodes are only marked here: see db/documents.py.
CALL (document, key) {
  WITH document WHERE key.long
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
  MATCH (document)-[:HAS_SENTENCE|HAS_RECORD]->(part:Sentence|CoherenceRecord)
  DETACH DELETE part
}
