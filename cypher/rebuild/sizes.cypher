CALL () { MATCH (n) RETURN count(n) AS nodes }
CALL () { MATCH ()-[r]->() RETURN count(r) AS relationships }
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
CALL () { MATCH (n:CoherenceAlias) RETURN count(n) AS aliases }
CALL () { MATCH (:CoherenceEntity)-[r:FACT]->() RETURN count(r) AS facts }
RETURN nodes + relationships - entities - 2 * aliases - facts AS others
