"""Which code this is."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from xxhash import xxh3_64

VERSION = version("text-coherence")
# What a graph or a score can depend on.
_SOURCES = (
    *(f"{stage}/**/*.py" for stage in ("readers", "nlp", "graph", "linking", "models")),
    "data/pronouns.json",
)


@cache
def built_by() -> str:
    """The version, and a hash of the stages' source: nobody has to remember to raise it."""
    root, digest = Path(__file__).parents[1], xxh3_64()
    for file in sorted(file for pattern in _SOURCES for file in root.glob(pattern)):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return f"{VERSION}+{digest.hexdigest()[:8]}"
