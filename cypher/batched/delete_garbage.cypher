// Relationships go first, since one node may have more of them than a batch.
CALL () {
  MATCH (:CoherenceWaste)-[edge]->()
  WITH edge LIMIT $most
  DELETE edge
  RETURN count(*) AS deleted
}
WITH deleted WHERE deleted = 0
MATCH (node:CoherenceWaste)
WITH node LIMIT $most
DETACH DELETE node
