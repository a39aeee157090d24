UNWIND $ids AS id
MATCH (entity:CoherenceEntity) WHERE elementId(entity) = id
CALL (entity) {
  // These documents lose a link to the facts, so the next run must link them again.
  MATCH (entity)<-[:MATCHES]-(:Phrase)<-[:MENTIONS]-()<-[:HAS_SENTENCE]-(document:CoherenceDocument)
  SET document.unlinked = true
}
DETACH DELETE entity
