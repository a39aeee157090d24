UNWIND $rows AS row
CREATE (phrase:CoherenceDraft {draft: $draft, begun: timestamp(), key: row[0], text: row[1]})
RETURN elementId(phrase) AS id
