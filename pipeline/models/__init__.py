"""The methods that score a DocumentGraph, for inference only. They know nothing of spaCy or Neo4j."""
