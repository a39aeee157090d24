"""What the readers take and give."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .places import NOWHERE, Place, Trace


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

    `sections` are the offsets in `content` at which a heading or a rule was left out. `path` is the file
    as the user gave it, and `file` as it is stored. `named` is False if the id is ours, not the caller's.
    With no `trace`, a text is its own source, and given sentences have none.
    """

    id: str
    corpus: str
    content: str
    sentences: tuple[str, ...] | None = None
    fields: Mapping[str, object] = field(default_factory=dict, hash=False)
    sections: tuple[int, ...] = ()
    headings: tuple[Heading, ...] = ()
    path: str | None = field(default=None, compare=False)
    named: bool = field(default=True, compare=False)
    trace: Trace | None = field(default=None, compare=False, repr=False)
    file: File | None = field(default=None, compare=False, repr=False)

    @cached_property
    def way_back(self) -> Trace:
        return self.trace or (Trace(self.content) if self.sentences is None else NOWHERE)

    @property
    def source(self) -> str | None:
        """The file's decoded text, if its format has lines."""
        return None if self.way_back.is_field else self.way_back.source

    def place(self, start: int, end: int) -> Place:
        """Where `content[start:end]` stands in the file."""
        return self.way_back.place(start, end)

    def ignored(self, start: int) -> bool:
        """Whether a `coherence-ignore` comment covers `content[start]`."""
        offset, _ = self.way_back.span(start, start + 1)
        return any(first <= offset < last for first, last in self.way_back.ignored)


class Prose(NamedTuple):
    """What a reader takes from one file, as in `Passage`."""

    content: str
    trace: Trace
    sections: tuple[int, ...] = ()
    headings: tuple[Heading, ...] = ()


@dataclass(frozen=True)
class Unreadable:
    """A file or a record that gave no text; `reason` names the file, the cause and the fix."""

    id: str
    corpus: str
    reason: str


@dataclass(frozen=True)
class ReadOptions:
    """`skip` is asked of each file and folder met in a folder, and not of the paths given."""

    text_column: str | None = None
    id_column: str | None = None
    sentence_per_line: bool = False
    document_per_line: bool | None = None
    skip: Callable[[Path], bool] | None = None


@dataclass(frozen=True)
class Row:
    """One record of a file that holds many. `number` counts from 1, in the file's own `unit`.

    A record with no id goes by its `label`, or else by its position.
    """

    unit: str
    number: int
    values: dict[str, object] = field(default_factory=dict)
    problem: str | None = None
    label: str | None = None
