// Renames each stored text that differs from the new one, and returns those whose new id is taken.
UNWIND $documents AS new
MATCH (document:CoherenceDocument {corpus: new.corpus, id: new.id})
WHERE document.text_hash <> new.text_hash
WITH document, new, new.id + '@' + left(document.text_hash, 12) AS aside
OPTIONAL MATCH (copy:CoherenceDocument {corpus: new.corpus, id: aside})
FOREACH (_ IN CASE WHEN copy IS NULL THEN [1] END | SET document.id = aside)
WITH new, aside, copy WHERE copy IS NOT NULL
RETURN new.corpus AS corpus, new.id AS id, aside, copy.sentences > 100 AS long
