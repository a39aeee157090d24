UNWIND $rows AS row
CREATE (sentence:CoherenceDraft {draft: $draft, begun: timestamp(), index: row[0], text: row[1], start: row[2], end: row[3]})
RETURN elementId(sentence) AS id
