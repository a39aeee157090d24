MATCH (:CoherenceEntity)-[fact:FACT]->(:CoherenceEntity)
WHERE fact.raised > $loads
RETURN elementId(fact) AS id
