// Renames each stored text of which the new one is not a later version, and returns those whose new id is taken.
UNWIND $documents AS new
MATCH (document:CoherenceDocument {corpus: new.corpus, id: new.id})
WHERE document.text_hash <> new.text_hash AND NOT coalesce(document.path = new.path, false)
  // Where the stored text's file is not known, only its sentences can tell.
  AND NOT (document.path IS NULL AND new.path IS NOT NULL
           AND 2 * COUNT { (document)-[:HAS_SENTENCE]->(s) WHERE s.text IN new.sentences } >= document.sentences)
WITH document, new, new.id + '@' + left(document.text_hash, 12) AS renamed
OPTIONAL MATCH (copy:CoherenceDocument {corpus: new.corpus, id: renamed})
FOREACH (_ IN CASE WHEN copy IS NULL THEN [1] END | SET document.id = renamed)
WITH new, renamed, copy WHERE copy IS NOT NULL
RETURN new.corpus AS corpus, new.id AS id, renamed, copy.sentences > 100 AS long
