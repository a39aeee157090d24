// The sentences and phrases to which the user has added labels, properties or relationships.
UNWIND $batch.documents AS key
MATCH (document:CoherenceDocument {corpus: key.corpus, id: key.id})
CALL (document) {
  MATCH (document)-[:HAS_SENTENCE]->(node:Sentence) RETURN node, ['index', 'text', 'start', 'end'] AS ours
  UNION
  MATCH (document)-[:HAS_SENTENCE]->()-[:MENTIONS]->(node:Phrase) RETURN node, ['key', 'text'] AS ours
}
WITH key, document, node,
     [label IN labels(node) WHERE NOT label IN ['Sentence', 'Phrase']] AS labels,
     [name IN keys(node) WHERE NOT name IN ours | [name, node[name]]] AS properties,
     [(node)-[r]-(other) WHERE NOT (
          r:NEXT|SHARES_ENTITY|KNOWLEDGE|COREFERS AND node:Sentence AND other:Sentence
       OR r:MENTIONS AND startNode(r):Sentence AND endNode(r):Phrase
       OR r:RELATED AND other:Phrase AND r.relatedness IS NOT NULL
       OR r:MATCHES AND node:Phrase AND other:CoherenceEntity
       OR r:HAS_SENTENCE AND other:CoherenceDocument
     ) | {id: elementId(r), type: type(r), properties: properties(r),
          start: elementId(startNode(r)), end: elementId(endNode(r))}] AS relationships
WHERE size(labels) + size(properties) + size(relationships) > 0
WITH key, document,
     collect({id: elementId(node), labels: labels, properties: properties, relationships: relationships}) AS nodes
RETURN key.corpus AS corpus, key.id AS id, key.changed AS changed, nodes
