// The first use of a name is a transaction of its own, which would look like someone else's write.
CALL () {
  UNWIND ['Entity', 'Alias', 'CoherenceAlias', 'Corpus', 'Document', 'Sentence', 'Phrase', 'Score',
          'CoherenceRecord', 'CoherenceLock', 'CoherenceDraft', 'CoherenceWaste'] AS name
  CALL db.createLabel(name)
}
CALL () {
  UNWIND ['FACT', 'ALIAS_OF', 'HAS_DOCUMENT', 'HAS_SENTENCE', 'HAS_RECORD', 'SCORED', 'NEXT', 'SHARES_ENTITY',
          'KNOWLEDGE', 'MENTIONS', 'MATCHES', 'RELATED'] AS name
  CALL db.createRelationshipType(name)
}
CALL () {
  UNWIND ['predicate', 'source', 'count', 'load', 'loading', 'dropping', 'held', 'text_hash', 'settings',
          'knowledge', 'sentences', 'entity_edges', 'knowledge_edges', 'unlinked', 'json', 'index', 'text',
          'start', 'end', 'key', 'role', 'weight', 'relatedness', 'facts', 'method', 'options', 'value',
          'signature', 'weakest', 'strengths'] AS name
  CALL db.createProperty(name)
}
