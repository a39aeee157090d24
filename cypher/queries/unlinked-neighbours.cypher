// Adjacent sentences with neither a common entity nor a fact between them.
MATCH (document:CoherenceDocument)-[:HAS_SENTENCE]->(a:Sentence)-[:NEXT]->(b:Sentence)
WHERE ($corpus IS NULL OR document.corpus = toString($corpus)) AND ($id IS NULL OR document.id = toString($id))
  AND NOT EXISTS { (a)-[:SHARES_ENTITY|KNOWLEDGE]->(b) }
MATCH (store:CoherenceStore)
RETURN document.corpus AS corpus, document.id AS id, b.index AS index, a.text AS before, b.text AS sentence,
       CASE WHEN NOT document.knowledge IN ['none', store.knowledge] THEN 'facts changed' END AS stale
ORDER BY corpus, id, index
LIMIT $limit
