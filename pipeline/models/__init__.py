"""Methods that turn a DocumentGraph into a number. They know nothing of spaCy or Neo4j."""
