// Makes the documents that are not stored yet, and returns them.
CYPHER replan=skip
UNWIND $batch.documents AS new
OPTIONAL MATCH (old:CoherenceDocument {corpus: new.corpus, id: new.id}) USING INDEX old:CoherenceDocument(corpus, id)
WITH new WHERE old IS NULL
WITH new.corpus AS name, collect(new) AS documents
MERGE (corpus:CoherenceCorpus {name: name})
ON CREATE SET corpus:Corpus
WITH corpus, documents UNWIND documents AS new
CREATE (corpus)-[:HAS_DOCUMENT]->(document:CoherenceDocument:Document)
SET document = new
RETURN new.corpus AS corpus, new.id AS id
