"""The types and limits that every loader shares."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeAlias

MEGABYTE = 1_000_000
MAX_NAME_LENGTH = 500
# ReVerb's longest rows, with their lists of URLs, are about 80,000 characters.
MAX_LINE_LENGTH = 4_000_000
# For what cannot stream: RDF/XML, JSON-LD, TriG, N3, and id tables.
MAX_IN_MEMORY = 100 * MEGABYTE


class Skip(StrEnum):
    """Why a row is skipped, as the report gives it."""

    BAD = "bad row"
    BLANK_NODE = "blank node"
    FILTERED = "filtered"
    LABEL_PART = "part of a label"
    LANGUAGE = "other language"
    LITERAL = "literal"
    META = "meta fact"
    RAW = "page link or infobox"
    SAME_NAME = "label same as name"
    SCHEMA = "schema"
    WEB_LINK = "web link"


class Fact(NamedTuple):
    """`sentences` is how many sentences stated the fact, or 0 where the format counts nothing."""

    subject: str
    predicate: str
    object: str
    sentences: int


class Alias(NamedTuple):
    """Another way to write `name`, which is spelled as the facts spell it."""

    name: str
    alias: str


@dataclass
class NameRegistry:
    """Which IRI or Neo4j node each name stands for, so that two with one local name stay two entities."""

    known: dict[str, str] = field(default_factory=dict)
    # The entries of the source being read, to be stored for later loads.
    used: dict[str, str] = field(default_factory=dict)

    def register(self, name: str, identifier: str) -> bool:
        """Whether `identifier` gets the plain name. A second one never does, even if the first is dropped."""
        if self.used.get(name) == identifier:
            return True
        second = f"{name}\t{identifier}"
        is_first = second not in self.known and self.known.setdefault(name, identifier) == identifier
        key = name if is_first else second
        self.known[key] = self.used[key] = identifier
        return is_first


# A SKOS-XL label: the (name, predicate) pairs that point to it, and its (text, language) pairs.
XlLabel: TypeAlias = tuple[list[tuple[str, str]], list[tuple[str, str]]]


@dataclass(frozen=True)
class Options:
    kb_format: str | None = None
    columns: tuple[str, ...] | None = None
    predicates: tuple[str, ...] = ()
    exclude_predicates: tuple[str, ...] = ()
    languages: tuple[str, ...] = ("en",)
    min_confidence: float = 0.0
    # Filled in while reading. Files read with one Options share them.
    registry: NameRegistry = field(default_factory=NameRegistry, compare=False, repr=False)
    # An id's only label so far ("" for several) and whether it is preferred. None once one is marked preferred.
    labels: dict[str, tuple[str, bool] | None] = field(default_factory=dict, compare=False, repr=False)
    xl_labels: dict[str, XlLabel] = field(default_factory=dict, compare=False, repr=False)


@dataclass
class Report:
    """Filled in while reading; one report may serve several files.

    `rows` is the number of facts and aliases given plus the number of rows skipped.
    """

    formats: list[str] = field(default_factory=list)
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class LoaderError(Exception):
    """A file cannot be read. The message names the file, the cause and the fix."""


class NotTriples(LoaderError):
    """A file holds something else. Fatal on its own, but only a note inside an archive."""


class BadRow(Exception):
    """One row is unreadable. `lines_back` is set when it began on an earlier line."""

    def __init__(self, cause: str, lines_back: int = 0) -> None:
        super().__init__(cause)
        self.lines_back = lines_back


# What a parser makes of a row. None is a line that is no row, such as a comment or a header.
Parsed: TypeAlias = "Fact | Alias | Skip | BadRow | list[Parsed] | None"


class Parser(NamedTuple):
    """Parses the lines of one file, in order. `flush` gives what is still buffered at its end."""

    parse: Callable[[str], Parsed]
    flush: Callable[[], Parsed] = lambda: None


def attempt(parse: Callable[..., Parsed], *row: object) -> Parsed:
    """Parse one row of several, and return its error so that the others are not lost."""
    try:
        return parse(*row)
    except BadRow as error:
        return error
