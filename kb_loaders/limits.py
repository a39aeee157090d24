"""Bounds that keep a damaged or hostile file from using up memory, disk or time."""

MEGABYTE = 1_000_000

NAME_LENGTH = 500
# ReVerb's longest rows, with their lists of addresses, are about 80,000 characters.
LINE_LENGTH = 4_000_000
# For what cannot stream: RDF/XML, JSON-LD, TriG, N3, and id tables.
WHOLE_FILE = 100 * MEGABYTE

# Text triples pack 5 to 50 times. The allowance lets a small, repetitive file through.
EXPANSION = 200
EXPANSION_ALLOWANCE = 16 * MEGABYTE
NESTING = 4
MEMBERS = 10_000
