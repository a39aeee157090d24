MATCH (:CoherenceCorpus {name: $corpus})-[:HAS_DOCUMENT]->(document:CoherenceDocument)
WITH document ORDER BY document.id
MATCH (document)-[:HAS_RECORD]->(record:CoherenceRecord)
RETURN document.id AS id, document.built_by AS built_by, record.json AS json, document.settings AS settings,
       document.path AS path, document.file_hash AS file_hash
