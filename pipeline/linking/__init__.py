"""Facts as arrays, and the linking of noun phrases to them. Nothing here speaks to Neo4j."""
