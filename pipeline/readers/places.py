"""The way back from a document's prose to its file."""

import re
from array import array
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Span = tuple[int, int]

_LINE_END = re.compile(r"\r\n?|\n")


class Place(NamedTuple):
    """Each counts from 1, or is None where the format has none. `end_column` is exclusive."""

    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    page: int | None = None


class OffsetMap:
    """Runs of a text, each with the span that it came from.

    A run as long as its span is a copy of it. Any other, such as an entity, maps only as a whole.
    """

    def __init__(self) -> None:
        self._offsets, self._lengths, self._starts, self._ends = (array("i") for _ in range(4))

    def add(self, offset: int, length: int, start: int, end: int) -> None:
        self._offsets.append(offset)
        self._lengths.append(length)
        self._starts.append(start)
        self._ends.append(end)

    def span(self, offset: int) -> Span:
        """Where a character came from. One between runs has the empty span after the run before it."""
        if not self._offsets:
            return 0, 0
        i = max(bisect_right(self._offsets, offset) - 1, 0)
        within, start, end = max(offset - self._offsets[i], 0), self._starts[i], self._ends[i]
        if within >= self._lengths[i]:
            return end, end
        return (start + within, start + within + 1) if end - start == self._lengths[i] else (start, end)


@dataclass(frozen=True)
class Trace:
    """How a passage's content was taken from its file. With neither `source` nor `is_paged`, it has no places.

    `maps`, applied in turn, lead to offsets in `source`, or to page numbers. `ignored` and `markup` are
    spans of `source`; `markup` has each inline element, and is None if the reader does not know them.
    A source that `is_field` of a record has no lines to point to.
    """

    source: str | None = None
    maps: tuple[OffsetMap, ...] = ()
    is_paged: bool = False
    ignored: tuple[Span, ...] = ()
    markup: tuple[Span, ...] | None = ()
    is_field: bool = False

    def span(self, start: int, end: int) -> Span:
        for step in self.maps:
            first = step.span(start)[0]
            start, end = first, max(first, step.span(end - 1)[1]) if end > start else first
        return start, end

    def place(self, start: int, end: int) -> Place:
        start, end = self.span(start, end)
        if self.is_paged:
            return Place(page=start or None)
        if self.source is None or self.is_field:
            return Place()
        return Place(*self._line_and_column(start), *self._line_and_column(end))

    def _line_and_column(self, offset: int) -> Span:
        line = max(bisect_right(self._line_starts, offset), 1)
        return line, max(offset - self._line_starts[line - 1], 0) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        source = self.source or ""
        return [int(source.startswith("\ufeff")), *(found.end() for found in _LINE_END.finditer(source))]


NOWHERE = Trace()
