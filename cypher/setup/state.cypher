// The server keeps these three counts, so nothing is scanned.
CALL () { MATCH (n:CoherenceEntity) RETURN count(n) AS entities }
CALL () { MATCH (:CoherenceEntity)-[r:FACT]->() RETURN count(r) AS facts }
CALL () { MATCH (:CoherenceAlias)-[r:ALIAS_OF]->() RETURN count(r) AS aliases }
OPTIONAL MATCH (store:CoherenceStore)
RETURN properties(store) AS store, [entities, facts, aliases] AS counts
