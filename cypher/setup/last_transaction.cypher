SHOW DATABASES YIELD name, aliases, lastCommittedTxn
WHERE name = toLower($database) OR toLower($database) IN aliases
RETURN max(lastCommittedTxn) AS transaction
