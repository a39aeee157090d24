// The documents with the lowest scores. Compare only scores of one method and options.
MATCH (document:CoherenceDocument)-[:SCORED]->(score:Score)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($method IS NULL OR score.method = $method)
OPTIONAL MATCH (document)-[:HAS_SENTENCE]->(weakest:Sentence {index: score.weakest})
MATCH (store:CoherenceStore)
RETURN document.corpus AS corpus, document.id AS id, score.method AS method, score.value AS score,
       weakest.text AS weakest_sentence,
       CASE WHEN none(facts IN ['none', store.knowledge] WHERE score.signature CONTAINS '|knowledge:' + facts)
            THEN 'facts changed' END AS stale
ORDER BY method, score, corpus, id
LIMIT $limit
