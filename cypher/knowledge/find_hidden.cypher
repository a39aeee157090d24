MATCH (:CoherenceEntity|CoherenceAlias)-[fact:FACT|ALIAS_OF]->(:CoherenceEntity)
WHERE fact.load > $loads OR fact.retired <= $loads OR fact.source = $dropping
RETURN elementId(fact) AS id
