// The documents with the lowest scores. Those of other methods or options do not compare, and are listed apart.
MATCH (document:CoherenceDocument)-[:SCORED]->(score:Score)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($method IS NULL OR score.method = $method)
OPTIONAL MATCH (document)-[:HAS_SENTENCE]->(weakest:Sentence {index: score.weakest})
MATCH (store:CoherenceStore)
RETURN document.corpus AS corpus, document.id AS id, score.method AS method, score.value AS score,
       weakest.text AS weakest_sentence,
       CASE WHEN none(facts IN ['none', store.knowledge] WHERE score.signature CONTAINS '|knowledge:' + facts)
            THEN 'facts changed' END AS stale,
       score.options AS options
ORDER BY method, options, score, corpus, id
LIMIT $limit
