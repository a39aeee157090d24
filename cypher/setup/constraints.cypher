// Only labels of our own are constrained: the database may hold other people's :Entity and :Document nodes.
CREATE CONSTRAINT coherence_store IF NOT EXISTS FOR (n:CoherenceStore) REQUIRE n.only IS UNIQUE;
CREATE CONSTRAINT coherence_lock IF NOT EXISTS FOR (n:CoherenceLock) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT coherence_entity IF NOT EXISTS FOR (n:CoherenceEntity) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT coherence_corpus IF NOT EXISTS FOR (n:CoherenceCorpus) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT coherence_document IF NOT EXISTS FOR (n:CoherenceDocument) REQUIRE (n.corpus, n.id) IS UNIQUE
