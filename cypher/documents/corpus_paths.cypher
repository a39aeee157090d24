UNWIND $batch.names AS name
MATCH (corpus:CoherenceCorpus {name: name})
RETURN name, corpus.path AS path
