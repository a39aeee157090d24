"""The only code that speaks to Neo4j."""

from ..process import hiding

with hiding("pandas", "pyarrow"):
    import neo4j  # noqa: F401
