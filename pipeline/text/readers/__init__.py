"""Files to texts. Each format's library is imported only when such a file is met."""

from .files import read_records, read_texts
from .model import Passage, ReadOptions, Unreadable

__all__ = ["Passage", "ReadOptions", "Unreadable", "read_records", "read_texts"]
