UNWIND $documents AS key
MATCH (document:CoherenceDocument {corpus: key[0], id: key[1]})
RETURN key[0] AS corpus, key[1] AS id, document.path AS path, document.file_hash AS file_hash
