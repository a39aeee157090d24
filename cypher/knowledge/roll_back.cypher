UNWIND $ids AS id
MATCH ()-[fact]->() WHERE elementId(fact) = id
SET fact.count = CASE WHEN fact.retired IS NULL THEN fact.previous ELSE fact.count END
REMOVE fact.previous, fact.raised, fact.retired
