UNWIND $ids AS id
MATCH (subject)-[fact]->() WHERE elementId(fact) = id
DELETE fact
WITH DISTINCT subject WHERE subject:CoherenceAlias AND NOT EXISTS { (subject)--() }
DELETE subject
