"""Entity linking: from noun phrases to the facts of a knowledge base. Nothing here speaks to Neo4j."""
