// The documents that mention the entity named $entity, however they write it.
MATCH (:CoherenceEntity {name: toString($entity)})<-[:MATCHES]-(phrase:Phrase)<-[:MENTIONS]-(sentence:Sentence)
MATCH (document:CoherenceDocument)-[:HAS_SENTENCE]->(sentence)
WHERE $corpus IS NULL OR document.corpus = toString($corpus)
MATCH (store:CoherenceStore)
WITH store, document, phrase, sentence ORDER BY sentence.index
RETURN document.corpus AS corpus, document.id AS id, collect(DISTINCT phrase.text) AS phrases,
       collect(DISTINCT sentence.index) AS sentences,
       CASE WHEN NOT document.knowledge IN ['none', store.knowledge] THEN 'facts changed' END AS stale
ORDER BY size(sentences) DESC, corpus, id
LIMIT $limit
