"""Neo4j: the store, its migrations and the managed server."""
