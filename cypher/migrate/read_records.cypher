UNWIND $ids AS id
MATCH (record:CoherenceRecord) WHERE elementId(record) = id
RETURN id, record.json AS json
