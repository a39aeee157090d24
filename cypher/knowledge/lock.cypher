// Never committed: the lock lasts as long as the transaction, and so dies with its holder.
MATCH (lock:CoherenceLock)
SET lock.held = true
