// Each document's scores side by side.
MATCH (document:CoherenceDocument)-[:SCORED]->(score:Score)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($id IS NULL OR document.id = toString($id))
MATCH (store:CoherenceStore)
RETURN document.corpus AS corpus, document.id AS id, score.method AS method, score.options AS options,
       score.value AS score,
       CASE WHEN none(facts IN ['none', store.knowledge] WHERE score.signature CONTAINS '|knowledge:' + facts)
            THEN 'facts changed' END AS stale
ORDER BY corpus, id, method, options
LIMIT $limit
