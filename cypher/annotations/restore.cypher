// A long document's old nodes are still there, and could break a constraint of the user's.
UNWIND $rows AS row
OPTIONAL MATCH (old) WHERE elementId(old) = row.id
SET old = {}
WITH row
MATCH (node) WHERE elementId(node) = row.new
SET node += row.properties, node:$(row.labels)
