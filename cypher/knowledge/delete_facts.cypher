UNWIND $ids AS id
MATCH (subject)-[fact]->() WHERE elementId(fact) = id
DELETE fact
// An alias stays, as an entity does, if the user has added anything to it.
WITH DISTINCT subject
WHERE subject:CoherenceAlias AND size(labels(subject)) <= 2 AND keys(subject) = ['name'] AND NOT EXISTS { (subject)--() }
DELETE subject
