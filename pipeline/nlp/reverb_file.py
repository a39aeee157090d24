"""Extracted facts, counted and written in the ten columns of the ReVerb releases."""

import gzip
import lzma
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from ..runtime.files import replacing
from .extraction import Extraction

_MOST_ORIGINS = 3


@dataclass(slots=True)
class _Entry:
    first: Extraction
    sentences: int = 0
    origins: list[str] = field(default_factory=list)


class Tally:
    """Facts by their normalised form, each in the spelling in which it was first met."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str, str], _Entry] = {}

    def add(self, origin: str, facts: Iterable[Extraction]) -> None:
        origin = quote(origin, safe="/#:", errors="replace")
        for fact in facts:
            entry = self._entries.setdefault(fact.key, _Entry(fact))
            entry.sentences += 1
            if len(entry.origins) < _MOST_ORIGINS and origin not in entry.origins:
                entry.origins.append(origin)

    def write(self, path: Path, min_count: int) -> int:
        """Write the facts that this many sentences state, and return how many there are."""
        kept = [entry for _, entry in sorted(self._entries.items()) if entry.sentences >= min_count]
        opener = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)
        with replacing(path) as draft, opener(draft, "wt", encoding="utf-8", newline="\n") as file:  # type: ignore[operator]
            for number, entry in enumerate(kept, 1):
                fact = entry.first
                # The extractor has no confidence model, so every row has confidence 1.
                columns = number, *fact[:3], *fact.key, entry.sentences, "1.0", "|".join(entry.origins)
                print(*columns, sep="\t", file=file)
        return len(kept)
