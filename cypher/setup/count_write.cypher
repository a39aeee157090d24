// Opens each of our write transactions. It makes them take turns, and tells ours from other people's.
MATCH (store:CoherenceStore)
SET store.writes = store.writes + 1
