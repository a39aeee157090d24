CREATE (:CoherenceDraft {json: $json})
