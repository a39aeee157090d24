MATCH (:CoherenceWaste)
RETURN true AS found LIMIT 1
