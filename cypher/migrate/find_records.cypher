MATCH (record:CoherenceRecord) WHERE NOT record.json STARTS WITH '{"format":'
RETURN elementId(record) AS id
