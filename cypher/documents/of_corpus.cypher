MATCH (:CoherenceCorpus {name: $corpus})-[:HAS_DOCUMENT]->(document:CoherenceDocument)
RETURN document.corpus AS corpus, document.id AS id LIMIT $most
