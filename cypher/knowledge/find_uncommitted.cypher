// What a load that was never committed would have recounted or retired.
MATCH (:CoherenceEntity|CoherenceAlias)-[fact:FACT|ALIAS_OF]->(:CoherenceEntity)
WHERE fact.raised > $loads OR fact.retired > $loads
RETURN elementId(fact) AS id
