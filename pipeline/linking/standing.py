"""How each name that the base knows stands to the document's other names: the evidence that one does not belong."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ..graph import Document, Known
from .index import LISTED, LinkIndex

# The facts of an entity that has more than this many say little of what a text about it should hold.
_FEW_FACTS = 24
# Other names are looked to within this many sentences.
_REACH = 12
_WORD = re.compile(r"[A-Z]?[a-z]+")
_LIGHT = frozenset({"is", "was", "has", "a", "an", "the", "of", "in", "on", "at", "to", "by", "for", "as"})


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4] for word in map(str.lower, _WORD.findall(text)) if word not in _LIGHT)


class Neighbourhoods:
    """The index, with the strings that are read from it again and again."""

    def __init__(self, index: LinkIndex) -> None:
        cached = lru_cache(maxsize=20_000)
        self.index, self.name, self.label = index, cached(index.name), cached(index.label)
        self.stems = cached(lambda role: _stems(index.predicate(role)))

    def fact(self, entity: int, other: int, role: int) -> tuple[str, ...]:
        return (self.label(entity), self.index.predicate(role), self.label(other))[:: -1 if role % 2 else 1]


class _Vacancy(NamedTuple):
    """A fact of a name in the text, about an entity that is not in it."""

    anchor: int
    other: int
    role: int
    stems: frozenset[str]
    is_missed: bool  # Other names have a fact about it too, or this name has few.


class Standings:
    """`names` gives the entities of each known name, `tied` the names that facts tie it to."""

    def __init__(
        self,
        base: Neighbourhoods,
        document: Document,
        names: Mapping[str, Sequence[int]],
        tied: Mapping[str, set[str]],
        present: set[int],
    ) -> None:
        self._base, self._document, self._names, self._tied, self._present = (
            base,
            document,
            names,
            tied,
            present,
        )
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        self._in_sentence = [
            list(dict.fromkeys(p.key for p in sentence.all_phrases() if p.key in names))
            for sentence in document.sentences
        ]
        for i, keys in enumerate(self._in_sentence):
            for key in keys:
                self._places[key].append(i)
        self._around = {
            key: set(chain.from_iterable(base.index.neighbours(entity)[0] for entity in names[key]))
            for key in names
        }
        self._sharers = Counter(chain.from_iterable(self._around.values()))
        self._shared = {other for other, count in self._sharers.items() if count > 1}
        self._vacant: dict[str, list[_Vacancy]] = {}

    def _vacancies(self, key: str) -> list[_Vacancy]:
        if key not in self._vacant:
            others, roles = self._base.index.neighbours(entity := self._names[key][0])
            self._vacant[key] = [
                _Vacancy(
                    entity, other, role, self._base.stems(role), other in self._shared or len(others) < 8
                )
                for other, role in (zip(others, roles, strict=True) if len(others) <= _FEW_FACTS else ())
                if other not in self._present
            ]
        return self._vacant[key]

    def _rivalry(self, key: str) -> tuple[tuple[float, ...], tuple[str, ...]]:
        """The vacancy of a nearby name that this one could best have taken."""
        base, entity, place = self._base, self._names[key][0], self._places[key][0]
        others, listed = base.index.neighbours(entity)
        roles, stems = frozenset(listed), _stems(self._document.sentences[place].text)
        here, around = self._in_sentence[place], self._around[key]
        nearby = set(chain.from_iterable(self._in_sentence[max(0, place - _REACH) : place + _REACH]))
        best, found = 0.0, None
        for name in sorted(nearby.intersection(self._tied).union(here) - {key}):
            beside = name in here
            for anchor, other, role, words, is_missed in self._vacancies(name):
                said, fills = len(words & stems) / (len(words) or 1), float(role ^ 1 in roles)
                if other in around or not (said or fills or is_missed):
                    continue
                theirs = base.index.neighbours(other)[1]
                missed = min(self._sharers[other] - 1, 3) / 3 * (len(theirs) < LISTED)
                if (2 * said + fills + missed + 1.1) * (1 + beside) * 1.2 < best:
                    continue  # It cannot win, however alike their roles are.
                alike = len(roles.intersection(theirs)) / math.sqrt(len(roles) * len(set(theirs)))
                worth = (2 * said + fills + alike + missed + 0.1) * (1 + beside)
                if worth * 1.2 > best and (worth := worth * (base.label(other)[:1].isupper() + 0.2)) > best:
                    rivalry = float(beside), said, fills, alike, missed, 1 / len(theirs)
                    best, found = worth, (rivalry, anchor, other, role)
        if found is None:
            return (), base.fact(entity, others[0], listed[0])
        return tuple(round(value, 2) for value in found[0]), base.fact(*found[1:])

    def known(self, key: str, exact: bool) -> Known:
        base, entities, around = self._base, self._names[key], self._around[key]
        return Known(
            key,
            tuple(map(base.name, entities)),
            exact,
            sum(map(base.index.facts, entities)),
            tied := tuple(sorted(self._tied.get(key, ()))),
            round(1 / math.log2(1 + min(map(base.index.facts, around & self._shared), default=math.inf)), 2),
            round(len(around - self._present) / len(around), 2),
            *(((), ()) if tied else self._rivalry(key)),
        )
