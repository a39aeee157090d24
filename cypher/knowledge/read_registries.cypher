MATCH (registry:CoherenceNameRegistry) WHERE registry.source IN $sources
RETURN registry.source AS source, registry.names AS names
