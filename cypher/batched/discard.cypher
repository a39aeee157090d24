// Nobody is still at work on a graph that was begun a day ago.
MATCH (node:CoherenceDraft)
WHERE node.draft = $draft OR node.begun < timestamp() - 86400000
SET node:CoherenceWaste
REMOVE node:CoherenceDraft
