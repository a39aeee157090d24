MATCH (corpus:CoherenceCorpus)
OPTIONAL MATCH (corpus)-[:HAS_DOCUMENT]->(document:CoherenceDocument)
RETURN corpus.name AS corpus, count(document) AS documents, sum(document.sentences) AS sentences
ORDER BY corpus
