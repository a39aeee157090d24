"""What the readers take and give."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Passage:
    """One document. With given `sentences`, `content` is those joined by line breaks.

    `sections` are the offsets in `content` at which a heading was left out.
    """

    id: str
    corpus: str
    content: str
    sentences: tuple[str, ...] | None = None
    fields: Mapping[str, object] = field(default_factory=dict, hash=False)
    sections: tuple[int, ...] = ()


class Prose(NamedTuple):
    """What a reader takes from one file, as in `Text`."""

    content: str
    sections: tuple[int, ...] = ()


@dataclass(frozen=True)
class Unreadable:
    """A file or a record that gave no text; `reason` names the file, the cause and the fix."""

    id: str
    corpus: str
    reason: str


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    id_column: str | None = None
    sentence_per_line: bool = False


@dataclass(frozen=True)
class Row:
    """One record of a file that holds many. `number` counts from 1, in the file's own `unit`."""

    unit: str
    number: int
    values: dict[str, object] = field(default_factory=dict)
    problem: str | None = None
