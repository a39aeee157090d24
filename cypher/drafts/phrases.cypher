UNWIND $rows AS row
CREATE (phrase:CoherenceDraft {key: row[0], text: row[1]})
RETURN elementId(phrase) AS id
