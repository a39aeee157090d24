// The phrase pairs and facts behind the knowledge edge from sentence $from to sentence $to of document $id.
MATCH (document:CoherenceDocument {id: toString($id)})-[:HAS_SENTENCE]->(a:Sentence {index: $from})
WHERE $corpus IS NULL OR document.corpus = toString($corpus)
MATCH (a)-[:KNOWLEDGE]-(b:Sentence {index: $to})
MATCH (a)-[:MENTIONS]->(first:Phrase)-[link:RELATED]-(second:Phrase)<-[:MENTIONS]-(b)
MATCH (first)-[:MATCHES]->(one:Entity), (second)-[:MATCHES]->(other:Entity)
// A path of two facts goes by way of a third entity.
OPTIONAL MATCH (via:CoherenceEntity {name: link.via})
UNWIND CASE WHEN via IS NULL THEN [[one, other]] ELSE [[one, via], [via, other]] END AS step
WITH document, first, second, link, step[0] AS here, step[1] AS there
MATCH (here)-[fact:FACT]-(there), (store:CoherenceStore)
WHERE coalesce(fact.load, 0) <= store.loads
  AND NOT coalesce(fact.source = store.dropping OR fact.retired <= store.loads, false)
RETURN DISTINCT document.corpus AS corpus, first.text AS from_phrase, second.text AS to_phrase,
       link.relatedness AS relatedness, startNode(fact).name AS subject, fact.predicate AS predicate,
       endNode(fact).name AS object, fact.source AS source,
       CASE WHEN NOT document.knowledge IN ['none', store.knowledge] THEN 'facts changed' END AS stale
ORDER BY relatedness DESC, subject, predicate, object
LIMIT $limit
