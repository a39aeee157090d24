MATCH (node:CoherenceDraft) WHERE node.draft[0] = $corpus
RETURN DISTINCT node.draft AS draft
