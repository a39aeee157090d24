"""Every Cypher statement, as files. Those under queries/ are the ones that users run by name."""
