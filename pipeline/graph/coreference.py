"""What each pronoun stands for, worked out afresh from the order that the sentences are in."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import persons, things
from .candidates import Candidate, Lexicon, candidates
from .document import Document
from .referents import Kind

SHIPPED = Path(__file__).parent.parent / "data" / "pronouns.json"
_MOST_BEFORE, _MOST_AFTER = 40, 10


class Reference(NamedTuple):
    """A pronoun, the nearest earlier mention of the same thing, and the `Phrase.key` of that thing.

    The antecedent is a noun phrase or a pronoun that is itself resolved. Offsets are in each sentence's text.
    """

    sentence: int
    start: int
    end: int
    role: int
    antecedent_sentence: int
    antecedent_start: int
    antecedent_end: int
    key: str


@cache
def shipped() -> tuple[Lexicon, persons.Ranker]:
    stored = json.loads(SHIPPED.read_text(encoding="utf-8"))
    names, nouns = (
        {word: int(sort) for sort, words in stored[part].items() for word in words.split()}
        for part in Lexicon._fields
    )
    hidden, output = (
        np.array(stored[part], dtype=np.float32) / stored["scale"] for part in ("hidden", "output")
    )
    return Lexicon(names, nouns), persons.Ranker(hidden, output, stored["across"], stored["within"])


def references(document: Document) -> list[Reference]:
    """The pronouns that can be resolved with confidence, in the order of the text."""
    return resolve(document, *shipped())


def resolve(document: Document, lexicon: Lexicon, ranker: persons.Ranker) -> list[Reference]:
    found = candidates(document, lexicon)
    believed = persons.beliefs(document, found, ranker)
    links: list[Reference] = []
    latest: dict[str, Candidate] = {}
    meant: dict[Candidate, str] = {}
    people: set[str] = set()
    for place, one in enumerate(found):
        key = one.key
        if one.kind in (Kind.HE, Kind.SHE):
            for likely, chance in believed[place].items():
                if chance > (ranker.within if latest[likely].sentence == one.sentence else ranker.across):
                    key = likely
                    people.add(key)
        elif one.kind in (Kind.IT, Kind.THEY):
            near = found[max(0, place - _MOST_BEFORE) : place + _MOST_AFTER]
            chosen = things.antecedent(one, [c for c in near if 0 <= one.sentence - c.sentence <= 1], people)
            key = (chosen.key or meant.get(chosen)) if chosen else None
        if key is None:
            continue
        if one.key is None:
            last = latest[key]
            links.append(
                Reference(
                    one.sentence, one.start, one.end, one.role, last.sentence, last.start, last.end, key
                )
            )
            meant[one] = key
        latest[key] = one
    return links
