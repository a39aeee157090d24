UNWIND $batch.documents AS row
MATCH (document:CoherenceDocument {corpus: row.corpus, id: row.id})
SET document.path = row.path, document.file_hash = row.file_hash
WITH DISTINCT row.corpus AS name, row.root AS root WHERE root IS NOT NULL
// Only where it differs, since a write would lock the corpus against other writers.
MATCH (corpus:CoherenceCorpus {name: name}) WHERE corpus.path IS NULL OR corpus.path <> root
SET corpus.path = root
