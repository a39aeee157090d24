// Removes the scores that are out of date, and returns the documents whose graphs must be written.
UNWIND $batch.documents AS new
MATCH (document:CoherenceDocument {corpus: new.corpus, id: new.id})
MERGE (corpus:CoherenceCorpus {name: new.corpus})
ON CREATE SET corpus:Corpus
WITH corpus, document, new
// A user may have deleted the corpus's node. Not MERGE, which would lock the corpus.
CALL (corpus, document) {
  WITH corpus, document WHERE NOT EXISTS { (document)<-[:HAS_DOCUMENT]-(:CoherenceCorpus) }
  CREATE (corpus)-[:HAS_DOCUMENT]->(document)
}
WITH document, new, coalesce(document.sentences > 100, false) AS long, coalesce(document.text_hash <> new.text_hash, false) AS changed,
     coalesce(document.settings = new.settings AND document.layout = new.layout AND document.built_by = new.built_by
              AND document.unlinked IS NULL, false) AS same_settings
CALL (document, changed) {
  MATCH (document)-[:SCORED]->(score:Score)
  WHERE changed OR (score.method = $batch.method AND score.options = $batch.options)
  DETACH DELETE score
}
WITH document, new, long, changed WHERE changed OR NOT same_settings
SET document += new, document.unlinked = null
RETURN new.corpus AS corpus, new.id AS id, long, changed
