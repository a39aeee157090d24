MATCH (document:CoherenceDocument {corpus: $corpus, id: $id})
RETURN COLLECT {
         MATCH (document)-[:HAS_SENTENCE]->(s:Sentence) RETURN [elementId(s), s.text, s.start] ORDER BY s.index
       } AS sentences,
       COLLECT {
         MATCH (document)-[:HAS_SENTENCE]->()-[:MENTIONS]->(p:Phrase) RETURN DISTINCT [elementId(p), p.key]
       } AS phrases
