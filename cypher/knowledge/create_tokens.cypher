// Neo4j registers a new label, type or property key in a transaction of its own, which would pass for another
// tool's. One that is missing here costs one needless reading of the facts. Nothing is stored.
CREATE (n:Entity:CoherenceEntity:Alias:CoherenceAlias:CoherenceNameRegistry:Corpus:CoherenceCorpus:Document:CoherenceDocument
         :Score:Sentence:Phrase:CoherenceRecord:CoherenceDraft:CoherenceWaste)
FOREACH (type IN ['FACT', 'ALIAS_OF', 'HAS_DOCUMENT', 'HAS_RECORD', 'HAS_SENTENCE', 'SCORED', 'NEXT', 'SHARES_ENTITY',
                  'KNOWLEDGE', 'COREFERS', 'MENTIONS', 'RELATED', 'MATCHES'] | CREATE (n)-[:$(type)]->(n))
FOREACH (key IN split('begun built_by count draft dropping end entity_edges facts file_hash files index json key '
  + 'knowledge knowledge_edges layout load loading method misfit_keys misfit_sentences names options path predicate '
  + 'previous pronoun raised reason relatedness retired role sentences settings signature source start strengths text '
  + 'text_hash unjudged_sentences unlinked value verdict via weak_sentences weakest weight writes', ' ') | SET n[key] = 0)
DETACH DELETE n
