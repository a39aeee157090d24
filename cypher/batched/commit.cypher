// An uncommitted node's properties tell what it is.
MATCH (document:CoherenceDocument {corpus: $corpus, id: $id})
MATCH (node:CoherenceDraft {draft: [$corpus, $id]})
REMOVE node:CoherenceDraft, node.draft, node.begun
FOREACH (_ IN CASE WHEN node.key IS NOT NULL THEN [1] END | SET node:Phrase)
FOREACH (_ IN CASE WHEN node.index IS NOT NULL THEN [1] END | SET node:Sentence CREATE (document)-[:HAS_SENTENCE]->(node))
FOREACH (_ IN CASE WHEN node.json IS NOT NULL THEN [1] END | SET node:CoherenceRecord CREATE (document)-[:HAS_RECORD]->(node))
