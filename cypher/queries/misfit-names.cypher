// The names that the default model marked as not belonging in their text.
MATCH (document:CoherenceDocument)-[:SCORED]->(score:Score)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($id IS NULL OR document.id = toString($id))
UNWIND range(0, size(coalesce(score.misfit_keys, [])) - 1) AS i
MATCH (document)-[:HAS_SENTENCE]->(sentence:Sentence {index: score.misfit_sentences[i]})
MATCH (sentence)-[:MENTIONS]->(phrase:Phrase {key: score.misfit_keys[i]})
MATCH (store:CoherenceStore)
RETURN DISTINCT document.corpus AS corpus, document.id AS id, sentence.index AS index, phrase.text AS name,
       sentence.text AS sentence,
       CASE WHEN none(facts IN ['none', store.knowledge] WHERE score.signature CONTAINS '|knowledge:' + facts)
            THEN 'facts changed' END AS stale
ORDER BY corpus, id, index
LIMIT $limit
