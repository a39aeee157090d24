UNWIND $batch.documents AS wanted
MATCH (document:CoherenceDocument {corpus: wanted[0], id: wanted[1]})-[:SCORED]->(score:Score)
WHERE document.text_hash = wanted[2] AND document.settings = $batch.settings AND document.unlinked IS NULL
  AND score.signature = $batch.signature AND score.layout = wanted[3] AND document.layout = wanted[3]
  AND document.built_by = $batch.built_by AND score.built_by = $batch.built_by
RETURN document.corpus AS corpus, document.id AS id, score.value AS score, score.weakest AS weakest,
       document.sentences AS sentences, document.entity_edges AS entity_edges,
       document.knowledge_edges AS knowledge_edges, score.verdict AS verdict,
       score.weak_sentences AS weak_sentences, score.unjudged_sentences AS unjudged_sentences,
       score.reason AS reason, [document.path, document.file_hash] AS file
