"""Documents and their sentence graphs: plain data and NumPy."""

from .document import (
    OBJECT,
    OTHER,
    ROLE_NAMES,
    SUBJECT,
    Break,
    Document,
    Known,
    Link,
    Mention,
    Phrase,
    Sentence,
)
from .sentence_graph import WINDOW, DocumentGraph, Edges, Floats, Ints

__all__ = [
    "OBJECT",
    "OTHER",
    "ROLE_NAMES",
    "SUBJECT",
    "WINDOW",
    "Break",
    "Document",
    "DocumentGraph",
    "Edges",
    "Floats",
    "Ints",
    "Known",
    "Link",
    "Mention",
    "Phrase",
    "Sentence",
]
