"""Files to texts. Each format's library is imported only when such a file is met."""

from .files import read_records, read_texts
from .model import Heading, Passage, ReadOptions, Unreadable
from .places import Place

__all__ = ["Heading", "Passage", "Place", "ReadOptions", "Unreadable", "read_records", "read_texts"]
