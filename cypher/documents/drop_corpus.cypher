MATCH (corpus:CoherenceCorpus {name: $corpus})
WHERE NOT EXISTS { (corpus)-[:HAS_DOCUMENT]->(:CoherenceDocument) }
DETACH DELETE corpus
