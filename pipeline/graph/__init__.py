"""Documents and their sentence graphs: plain data and NumPy."""

from .document import OBJECT, OTHER, ROLE_NAMES, SUBJECT, Document, Link, Mention, Phrase, Sentence
from .sentence_graph import WINDOW, DocumentGraph, Edges, Floats, Ints

__all__ = [
    "OBJECT",
    "OTHER",
    "ROLE_NAMES",
    "SUBJECT",
    "WINDOW",
    "Document",
    "DocumentGraph",
    "Edges",
    "Floats",
    "Ints",
    "Link",
    "Mention",
    "Phrase",
    "Sentence",
]
