MATCH (:CoherenceCorpus {name: $corpus})-[:HAS_DOCUMENT]->(document:CoherenceDocument)
RETURN document.corpus AS corpus, document.id AS id, document.sentences > 100 AS long, document.path AS path
