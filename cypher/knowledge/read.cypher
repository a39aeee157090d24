MATCH (subject:CoherenceEntity)-[fact:FACT]->(object:CoherenceEntity)
WHERE coalesce(fact.load, 0) <= $loads AND NOT coalesce(fact.source = $dropping OR fact.retired <= $loads, false)
RETURN coalesce(toString(fact.source), '') AS source, toString(subject.name) AS subject,
       coalesce(toString(fact.predicate), '?') AS predicate, toString(object.name) AS object,
       coalesce(toInteger(CASE WHEN fact.raised > $loads THEN fact.previous ELSE fact.count END), 1) AS count
UNION ALL
MATCH (alias:CoherenceAlias)-[link:ALIAS_OF]->(entity:CoherenceEntity)
WHERE coalesce(link.load, 0) <= $loads AND NOT coalesce(link.source = $dropping OR link.retired <= $loads, false)
RETURN coalesce(toString(link.source), '') AS source, toString(entity.name) AS subject, '' AS predicate,
       toString(alias.name) AS object, 1 AS count
