UNWIND $pairs AS pair
MATCH (store:CoherenceStore), (a:CoherenceEntity {name: pair[0]}), (b:CoherenceEntity {name: pair[1]})
MATCH (a)-[fact:FACT]-(b)
WHERE coalesce(fact.load, 0) <= store.loads
  AND NOT coalesce(fact.source = store.dropping OR fact.retired <= store.loads, false)
RETURN DISTINCT startNode(fact).name AS subject, fact.predicate AS predicate, endNode(fact).name AS object,
       fact.source AS source,
       coalesce(CASE WHEN fact.raised > store.loads THEN fact.previous ELSE fact.count END, 1) AS count
ORDER BY count DESC, subject, predicate, object, source
