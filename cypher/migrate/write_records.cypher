UNWIND $rows AS row
MATCH (record:CoherenceRecord) WHERE elementId(record) = row[0]
SET record.json = row[1]
