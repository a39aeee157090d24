// Under its constraint, MERGE locks a name until the transaction ends. No node is ever committed.
UNWIND $names AS name
MERGE (lock:CoherenceLock {name: name})
DELETE lock
