UNWIND $rows AS row
MATCH (:CoherenceEntity {name: row[1]})<-[link:ALIAS_OF {source: row[0]}]-(:CoherenceAlias {name: row[3]})
SET link.retired = $load
