"""A parsed text as plain data."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

from .referents import Referent

SUBJECT, OBJECT, OTHER = 3, 2, 1
ROLE_NAMES = {SUBJECT: "subject", OBJECT: "object", OTHER: "other"}


class Mention(NamedTuple):
    """One noun. `start` and `end` are offsets in its sentence's text."""

    entity: str
    role: int
    start: int
    end: int


class Phrase(NamedTuple):
    """One noun phrase. Phrases with the same `key` name the same thing."""

    key: str
    role: int
    start: int
    end: int
    proper: bool


class Sentence(NamedTuple):
    """`text` is cleaned; `start` and `end` are offsets in the source as it was read."""

    text: str
    start: int
    end: int
    tokens: tuple[str, ...]
    mentions: tuple[Mention, ...]
    phrases: tuple[Phrase, ...]
    referents: tuple[Referent, ...] = ()

    def entity_roles(self) -> dict[str, int]:
        """The best role of each entity."""
        return {m.entity: m.role for m in sorted(self.mentions, key=lambda m: m.role)}

    def phrase_roles(self) -> dict[str, int]:
        """The best role of each phrase key."""
        return {p.key: p.role for p in sorted(self.phrases, key=lambda p: p.role)}


class Break(IntEnum):
    """What a sentence begins."""

    NONE = 0
    PARAGRAPH = 1
    SECTION = 2  # A heading, which was left out, stood before it.
    LABEL = 3  # It is itself a heading, a greeting or a signature.


@dataclass(frozen=True)
class Document:
    """`breaks` has an entry for each sentence, or none where the layout is not known."""

    id: str
    sentences: tuple[Sentence, ...]
    breaks: tuple[Break, ...] = ()

    def layout(self) -> tuple[Break, ...]:
        return self.breaks or (Break.NONE,) * len(self.sentences)

    def paragraphs(self) -> list[int]:
        """The number of each sentence's paragraph, from 0."""
        return list(accumulate(int(i > 0 and before != Break.NONE) for i, before in enumerate(self.layout())))

    def phrase_texts(self) -> dict[str, str]:
        """The longest spelling of each phrase key, which is the full name where a short one shares the key."""
        texts: dict[str, str] = {}
        for sentence in self.sentences:
            for key, _, start, end, _ in sentence.phrases:
                texts[key] = max(texts.get(key, ""), sentence.text[start:end], key=len)
        return texts


class Link(NamedTuple):
    """Two phrase keys that facts relate. `entities` are the pairs of names that those facts are about."""

    first: str
    second: str
    relatedness: float
    facts: int
    entities: tuple[tuple[str, str], ...]
