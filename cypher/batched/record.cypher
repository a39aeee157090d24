CREATE (:CoherenceDraft {draft: $draft, begun: timestamp(), json: $json})
