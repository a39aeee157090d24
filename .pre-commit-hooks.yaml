- id: coherence
  name: coherence
  description: Find the sentences that break a text.
  # A commit may touch only files that are too short to score.
  entry: coherence check --allow-empty
  language: python
  files: (?i)\.(md|markdown|mdx|rst|adoc|txt)$
  exclude: (^|/)(requirements|constraints|CMakeLists|robots)[^/]*\.txt$
  # Each process would load the model.
  require_serial: true
