// Each document's scores side by side.
MATCH (document:CoherenceDocument)-[:SCORED]->(score:Score)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($id IS NULL OR document.id = toString($id))
RETURN document.corpus AS corpus, document.id AS id, score.method AS method, score.options AS options,
       score.value AS score
ORDER BY corpus, id, method, options
LIMIT $limit
