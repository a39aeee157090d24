"""A parsed text as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

# Grammatical roles, as the entity graph weights them.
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


class Markable(NamedTuple):
    """A mention for coreference: a pronoun, a coordination, or a noun phrase with the span of its `Phrase`."""

    start: int
    end: int
    role: int
    kind: int  # `Kind`, `Function` and `Flag` are in nlp/coreference/mentions.py.
    function: int
    clause: int  # Numbered within the sentence, from 1.
    parent_clause: int  # 0 for none.
    flags: int


class Sentence(NamedTuple):
    """`text` is cleaned; `start` and `end` are offsets in the source as it was read."""

    text: str
    start: int
    end: int
    tokens: tuple[str, ...]
    mentions: tuple[Mention, ...]
    phrases: tuple[Phrase, ...]
    markables: tuple[Markable, ...] = ()
    detected: tuple[Phrase, ...] = ()  # Names in the knowledge base that the parser missed or cut short.

    def all_phrases(self) -> tuple[Phrase, ...]:
        """The noun phrases, with each detected name in place of those within it."""
        if not self.detected:
            return self.phrases
        kept = (
            p for p in self.phrases if not any(d.start <= p.start and p.end <= d.end for d in self.detected)
        )
        return tuple(sorted((*kept, *self.detected), key=lambda phrase: phrase.start))

    def entity_roles(self) -> dict[str, int]:
        """The best role of each entity."""
        return {m.entity: m.role for m in sorted(self.mentions, key=lambda m: m.role)}

    def phrase_roles(self) -> dict[str, int]:
        """The best role of each phrase key."""
        return {p.key: p.role for p in sorted(self.all_phrases(), key=lambda p: p.role)}


class Break(IntEnum):
    """What a sentence begins."""

    NONE = 0
    PARAGRAPH = 1
    SECTION = 2  # A heading, which was left out, stood before it.
    LABEL = 3  # It looks like a heading, a greeting or a signature.
    ITEM = 4  # Of a list.


@dataclass(frozen=True)
class Document:
    """`breaks`, `headings` and `contexts` have an entry for each sentence, or none at all."""

    id: str
    sentences: tuple[Sentence, ...]
    breaks: tuple[Break, ...] = ()
    acronyms: tuple[tuple[str, str], ...] = ()  # The key of each, and of its long form.
    headings: tuple[str, ...] = ()  # What was left out before the sentence, or "".
    contexts: tuple[str, ...] = ()  # The question whose answer the sentence begins, or "".
    skipped: tuple[int, ...] = ()  # The number of words in each table and code block, which are not read.

    def layout(self) -> tuple[Break, ...]:
        return self.breaks or (Break.NONE,) * len(self.sentences)

    def selected(self, order: Sequence[int]) -> "Document":
        """The sentences at these indices, in this order. What stands before them keeps its place."""
        places = sorted(order)
        return replace(
            self,
            sentences=tuple(self.sentences[i] for i in order),
            breaks=tuple(self.breaks[i] for i in places if self.breaks),
            headings=tuple(self.headings[i] for i in places if self.headings),
            contexts=tuple(self.contexts[i] for i in places if self.contexts),
        )

    def context(self) -> str:
        """The question that its first sentence answers."""
        return self.contexts[0] if self.contexts else ""

    def answers(self) -> list[range]:
        """The sentences that answer each question. A text with none is one answer."""
        starts = {0, len(self.sentences), *(i for i, question in enumerate(self.contexts) if question)}
        return [range(start, end) for start, end in pairwise(sorted(starts))]

    def paragraphs(self) -> list[int]:
        """The number of each sentence's paragraph, from 0."""
        return list(accumulate(int(i > 0 and before != Break.NONE) for i, before in enumerate(self.layout())))

    def phrase_texts(self) -> dict[str, str]:
        """The longest spelling of each phrase key, which is the full name where a short one shares the key."""
        texts: dict[str, str] = {}
        for sentence in self.sentences:
            for key, _, start, end, _ in sentence.all_phrases():
                texts[key] = max(texts.get(key, ""), sentence.text[start:end], key=len)
        return texts


class Link(NamedTuple):
    """Two phrase keys that facts relate. `entities` are the pairs of names that those facts are about.

    A path of two facts goes `via` a third entity. Two names of one entity have a pair of that entity twice.
    """

    first: str
    second: str
    relatedness: float
    facts: int
    entities: tuple[tuple[str, str], ...]
    via: str | None = None


class KnownPhrase(NamedTuple):
    """A phrase key and the entities that it was linked to. From `facts` on, these are a name's entity features."""

    key: str
    entities: tuple[str, ...]
    exact: bool = True  # It is the whole of their name, or an alias.
    facts: int = 0
    tied: tuple[str, ...] = ()  # The document's other names that any fact relates it to.
    nearness: float = 0.0  # From 0 to 1: how specific the best neighbour is that it shares with another name.
    absent: float = 0.0  # The share of its neighbours that the document does not mention.
    # For a name related to no other: features of its similarity to an absent neighbour of a nearby name.
    rivalry: tuple[float, ...] = ()
    fact: tuple[str, ...] = ()  # That neighbour's fact, or else one of its own: subject, predicate, object.
