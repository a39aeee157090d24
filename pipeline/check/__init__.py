"""`check`: a linter that reports the marks of `explain` by file and line."""
