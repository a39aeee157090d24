// An uncommitted graph that is a day old has been abandoned.
MATCH (node:CoherenceDraft)
WHERE node.draft = $draft OR node.begun < timestamp() - 86400000
SET node:CoherenceWaste
REMOVE node:CoherenceDraft
