"""What the readers take and return: passages, and the source maps that locate their text in a file."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

Span = tuple[int, int]


class Place(NamedTuple):
    """Each counts from 1, or is None where the format has none. `end_column` is exclusive."""

    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    page: int | None = None


class OffsetMap:
    """Maps runs of a text to spans of the text that it was made from.

    A run as long as its span is a copy of it. Any other, such as an entity, maps only as a whole.
    """

    def __init__(self) -> None:
        self._offsets, self._lengths, self._starts, self._ends = (array("i") for _ in range(4))

    def add(self, offset: int, length: int, start: int, end: int) -> None:
        if length <= 0:
            return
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
class SourceMap:
    """Maps a passage's content to its file: `maps`, applied in turn, give offsets in `source` or page numbers.

    `ignored` and `markup` are spans of `source`. `markup` holds the inline elements, or is None if they are
    unknown. A source that `is_field` of a record has no line numbers.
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

    def line_and_column(self, offset: int) -> Span:
        line = max(bisect_right(self._line_starts, offset), 1)
        return line, max(offset - self._line_starts[line - 1], 0) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        source = self.source or ""
        return [int(source.startswith("\ufeff")), *(end.end() for end in re.finditer(r"\r\n?|\n", source))]


_DEFAULT_MAP = SourceMap()


class Heading(NamedTuple):
    """A heading that was left out at `offset` in the content. Level 1 is the highest."""

    offset: int
    text: str
    level: int


class File(NamedTuple):
    """A file's absolute path, and that of the folder or file that the user gave. Only storing needs a `hash`."""

    path: Path
    root: Path | None
    hash: str | None = None


@dataclass(frozen=True)
class Passage:
    """One document. With given `sentences`, `content` is those joined by line breaks.

    `sections` are the offsets in `content` at which a heading or a rule was left out, and `items` those at which
    a list's marker was. `contexts` are questions, each with the offset of its answer. `skipped` has the number of
    words in each table and code block. `path` is the file as the user gave it, and `file` as it is stored.
    `named` is False if the id was generated.
    By default a text is its own source, and given sentences have none.
    """

    id: str
    corpus: str
    content: str
    sentences: tuple[str, ...] | None = None
    fields: Mapping[str, object] = field(default_factory=dict, hash=False)
    sections: tuple[int, ...] = ()
    headings: tuple[Heading, ...] = ()
    items: tuple[int, ...] = ()
    contexts: tuple[tuple[int, str], ...] = ()
    skipped: tuple[int, ...] = ()
    path: str | None = field(default=None, compare=False)
    named: bool = field(default=True, compare=False)
    source_map: SourceMap = field(default=_DEFAULT_MAP, compare=False, repr=False)
    file: File | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.source_map is _DEFAULT_MAP and self.sentences is None:
            object.__setattr__(self, "source_map", SourceMap(self.content))

    @property
    def source(self) -> str | None:
        """The file's decoded text, if its format has lines."""
        return None if self.source_map.is_field else self.source_map.source

    def place(self, start: int, end: int) -> Place:
        """Where `content[start:end]` is in the file."""
        start, end = self.source_map.span(start, end)
        if self.source is None:
            return Place(page=start if start and self.source_map.is_paged else None)
        return Place(*self.source_map.line_and_column(start), *self.source_map.line_and_column(end))

    def ignored(self, start: int) -> bool:
        """Whether a `coherence-ignore` comment covers `content[start]`."""
        offset, _ = self.source_map.span(start, start + 1)
        return any(first <= offset < last for first, last in self.source_map.ignored)


class Prose(NamedTuple):
    """The fields of a `Passage` that a format's reader extracts."""

    content: str
    source_map: SourceMap
    sections: tuple[int, ...] = ()
    headings: tuple[Heading, ...] = ()
    items: tuple[int, ...] = ()
    contexts: tuple[tuple[int, str], ...] = ()
    skipped: tuple[int, ...] = ()


@dataclass(frozen=True)
class Unreadable:
    """A file or a record that gave no text; `reason` names the file, the cause and the fix."""

    id: str
    corpus: str
    reason: str


@dataclass(frozen=True)
class ReadOptions:
    """`skip` filters what is found inside folders, not the paths given."""

    text_column: str | None = None
    id_column: str | None = None
    sentence_per_line: bool = False
    document_per_line: bool | None = None
    skip: Callable[[Path], bool] | None = None
    context_column: str | None = None


@dataclass(frozen=True)
class Row:
    """One record of a file that holds many. `number` counts from 1, in the file's own `unit`.

    A record without an id is named by its `label`, or else by its position.
    """

    unit: str
    number: int
    values: dict[str, object] = field(default_factory=dict)
    problem: str | None = None
    label: str | None = None
