"""A linter's view of the marks: which files and lines count, and the forms that tools read."""
