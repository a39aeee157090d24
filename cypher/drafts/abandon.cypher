MATCH (node:CoherenceDraft)
SET node:CoherenceWaste
REMOVE node:CoherenceDraft
