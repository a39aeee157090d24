"""What goes into `read` and what comes out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Fact(NamedTuple):
    """`sentences` is how many sentences stated the fact, or 0 where the layout counts nothing."""

    subject: str
    predicate: str
    object: str
    sentences: int


class Alias(NamedTuple):
    """Another way to write `name`, which is spelled as the facts spell it."""

    name: str
    alias: str


@dataclass
class Seen:
    """What earlier rows said that later ones need, even in another file."""

    # An id's only label so far ("" for several) and whether it is preferred. None once one is marked so.
    labels: dict[str, tuple[str, bool] | None] = field(default_factory=dict)
    # For each SKOS-XL label, the names that have it with the predicate, and its texts with their language.
    xl_labels: dict[str, tuple[list[tuple[str, str]], list[tuple[str, str]]]] = field(default_factory=dict)


@dataclass
class Owners:
    """Which IRI or Neo4j node has each name, so that no other is taken for it."""

    known: dict[str, str] = field(default_factory=dict)
    # The part that the source being read relies on, to be stored for later loads.
    used: dict[str, str] = field(default_factory=dict)

    def claim(self, name: str, owner: str) -> bool:
        """Whether the name is this owner's. One that came second stays so, even if the first is dropped."""
        if self.used.get(name) == owner:
            return True
        second = f"{name}\t{owner}"
        is_first = second not in self.known and self.known.setdefault(name, owner) == owner
        key = name if is_first else second
        self.known[key] = self.used[key] = owner
        return is_first


@dataclass(frozen=True)
class Options:
    kb_format: str | None = None
    columns: tuple[str, ...] | None = None
    predicates: tuple[str, ...] = ()
    exclude_predicates: tuple[str, ...] = ()
    languages: tuple[str, ...] = ("en",)
    min_confidence: float = 0.0
    # Filled in while reading. Files read with one Options share them.
    owners: Owners = field(default_factory=Owners, compare=False, repr=False)
    seen: Seen = field(default_factory=Seen, compare=False, repr=False)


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
