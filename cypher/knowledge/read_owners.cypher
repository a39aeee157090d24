MATCH (owners:CoherenceOwners) WHERE owners.source IN $sources
RETURN owners.source AS source, owners.names AS names
