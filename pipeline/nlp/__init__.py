"""Parsing, sentences, aliases, coreference and fact extraction."""
