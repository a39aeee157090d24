"""Read files into passages. A format's library is imported only when a file needs it."""

from .files import read_records, read_texts
from .passage import Heading, Passage, Place, ReadOptions, Unreadable

__all__ = ["Heading", "Passage", "Place", "ReadOptions", "Unreadable", "read_records", "read_texts"]
