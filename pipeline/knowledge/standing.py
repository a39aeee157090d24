"""How each name that the base knows stands to the document's other names: the evidence that one does not belong."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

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
    """The index's lists, kept as Python objects."""

    def __init__(self, index: LinkIndex) -> None:
        cached = lru_cache(maxsize=20_000)
        self.index, self.name, self.of = index, cached(index.name), cached(index.neighbours)
        self.roles = cached(lambda entity: frozenset(role for _, role in index.neighbours(entity)))
        self.stems = cached(lambda role: _stems(index.predicate(role)))

    def fact(self, entity: int, other: int, role: int) -> tuple[str, ...]:
        return (self.name(entity), self.index.predicate(role), self.name(other))[:: -1 if role % 2 else 1]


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
            key: {other for entity in names[key] for other, _ in base.of(entity)} for key in names
        }
        self._sharers = Counter(other for around in self._around.values() for other in around)

    def _vacancies(self, key: str) -> Iterator[tuple[bool, int, int, int]]:
        """Facts of nearby names about something that is not mentioned, and whether each is in its sentence."""
        place = self._places[key][0]
        nearby = {
            other for keys in self._in_sentence[max(0, place - _REACH) : place + _REACH] for other in keys
        }
        for anchor in sorted(nearby - {key}):
            beside = anchor in self._in_sentence[place]
            entity = self._names[anchor][0]
            if (beside or anchor in self._tied) and len(facts := self._base.of(entity)) <= _FEW_FACTS:
                yield from (
                    (beside, entity, other, role) for other, role in facts if other not in self._present
                )

    def _rivalry(self, key: str) -> tuple[tuple[float, ...], tuple[str, ...]]:
        base, entity = self._base, self._names[key][0]
        roles, stems = base.roles(entity), _stems(self._document.sentences[self._places[key][0]].text)
        best, found = 0.0, None
        for beside, anchor, other, role in self._vacancies(key):
            said = len(base.stems(role) & stems) / max(1, len(base.stems(role)))
            if other in self._around[key] or not (
                said or role ^ 1 in roles or self._sharers[other] > 1 or len(base.of(anchor)) < 8
            ):
                continue
            theirs = base.roles(other)
            alike = len(roles & theirs) / math.sqrt(len(roles) * len(theirs))
            missed = min(self._sharers[other] - 1, 3) / 3 * (len(base.of(other)) < LISTED)
            rivalry = (float(beside), said, float(role ^ 1 in roles), alike, missed, 1 / len(base.of(other)))
            worth = (
                (2 * said + rivalry[2] + alike + missed + 0.1)
                * (1 + beside)
                * (base.name(other)[:1].isupper() + 0.2)
            )
            if worth > best:
                best, found = worth, (rivalry, anchor, other, role)
        if found is None:
            return (), base.fact(entity, *base.of(entity)[0])
        return tuple(round(value, 2) for value in found[0]), base.fact(*found[1:])

    def known(self, key: str, exact: bool) -> Known:
        base, entities, around = self._base, self._names[key], self._around[key]
        shared = (int(base.index.degree[other]) for other in around if self._sharers[other] > 1)
        known = Known(
            key,
            tuple(map(base.name, entities)),
            exact,
            sum(int(base.index.degree[entity]) for entity in entities),
            tuple(sorted(self._tied.get(key, ()))),
            round(1 / math.log2(1 + min(shared, default=math.inf)), 2),
            round(len(around - self._present) / len(around), 2),
        )
        if known.tied:
            return known
        rivalry, fact = self._rivalry(key)
        return known._replace(rivalry=rivalry, fact=fact)
