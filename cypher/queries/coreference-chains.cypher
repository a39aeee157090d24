// Each thing that pronouns follow from sentence to sentence, with the sentences that speak of it.
MATCH (document:CoherenceDocument)-[:HAS_SENTENCE]->(:Sentence)-[link:COREFERS]->(later:Sentence)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($id IS NULL OR document.id = toString($id))
WITH document, link, later ORDER BY later.index
WITH document, link.key AS key, collect(link.pronoun) AS pronouns, collect(later.index) AS referring
MATCH (document)-[:HAS_SENTENCE]->(sentence:Sentence)-[:MENTIONS]->(phrase:Phrase {key: key})
WITH document, phrase, pronouns, referring, collect(sentence.index) AS naming
UNWIND naming + referring AS index
WITH DISTINCT document, phrase, pronouns, index ORDER BY index
RETURN document.corpus AS corpus, document.id AS id, phrase.text AS phrase, collect(index) AS sentences, pronouns,
       null AS stale
ORDER BY corpus, id, sentences, phrase
LIMIT $limit
