// The documents that mention the entity named $entity, however they write it.
MATCH (:CoherenceEntity {name: toString($entity)})<-[:MATCHES]-(phrase:Phrase)<-[:MENTIONS]-(sentence:Sentence)
MATCH (document:CoherenceDocument)-[:HAS_SENTENCE]->(sentence)
WHERE $corpus IS NULL OR document.corpus = toString($corpus)
WITH document, phrase, sentence ORDER BY sentence.index
RETURN document.corpus AS corpus, document.id AS id, collect(DISTINCT phrase.text) AS phrases,
       collect(DISTINCT sentence.index) AS sentences
ORDER BY size(sentences) DESC, corpus, id
LIMIT $limit
