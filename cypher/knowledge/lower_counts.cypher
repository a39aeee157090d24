UNWIND $ids AS id
MATCH ()-[fact]->() WHERE elementId(fact) = id
SET fact.count = fact.previous
REMOVE fact.previous, fact.raised
