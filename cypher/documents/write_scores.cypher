UNWIND $scores AS row
MATCH (document:CoherenceDocument {corpus: row.corpus, id: row.id})
CREATE (document)-[:SCORED]->(:Score {method: $method, options: $options, signature: $signature,
                                      value: row.value, weakest: row.weakest, strengths: row.strengths,
                                      verdict: row.verdict, weak_sentences: row.weak_sentences,
                                      misfit_sentences: row.misfit_sentences, misfit_keys: row.misfit_keys,
                                      reason: row.reason, layout: document.layout, built_by: document.built_by})
