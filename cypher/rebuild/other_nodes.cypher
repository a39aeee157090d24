// Every node that the importer's files do not describe in full, or that has a relationship which they lack.
MATCH (n)
WHERE NOT (n:CoherenceEntity|CoherenceAlias AND size(labels(n)) = 2 AND keys(n) = ['name']
           AND NOT EXISTS { (n)-[:!FACT&!ALIAS_OF]-() } AND EXISTS { (n)-[:FACT|ALIAS_OF]-() })
RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS properties
UNION
MATCH (other)-[:FACT|ALIAS_OF]-(n:CoherenceEntity|CoherenceAlias)
WHERE NOT other:CoherenceEntity|CoherenceAlias
RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS properties
