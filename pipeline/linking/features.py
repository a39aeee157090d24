"""Entity features: how each linked name relates to the document's others, to tell one that does not belong."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain

from ..graph import Document, KnownPhrase, names
from .index import MAX_NEIGHBOURS, LinkIndex

# The facts of an entity that has more than this many say little of what a text about it should hold.
_FEW_FACTS = 24
_CONTEXT_SENTENCES = 12
_WORD = re.compile(r"[A-Z]?[a-z]+")
_STOP_WORDS = names.word_set("is was has a an the of in on at to by for as")


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4] for word in map(str.lower, _WORD.findall(text)) if word not in _STOP_WORDS)


class EntityFeatures:
    """`entities` are those of each linked name, and `mentioned` those of every phrase."""

    def __init__(
        self, index: LinkIndex, document: Document, entities: Mapping[str, Sequence[int]], mentioned: set[int]
    ) -> None:
        self._index, self._sentences, self._entities = index, document.sentences, entities
        self._mentioned = mentioned
        self._names_in = [{p.key for p in s.all_phrases() if p.key in entities} for s in document.sentences]
        self._first_sentence = {
            key: i for i, keys in reversed(list(enumerate(self._names_in))) for key in keys
        }
        self._neighbours = {
            key: {other for entity in entities[key] for other in index.neighbours(entity)[0]}
            for key in entities
        }
        self._names_beside = Counter(chain.from_iterable(self._neighbours.values()))
        self._predicate_stems = cache(lambda role: _stems(index.predicate(role)))

    def add_to(self, phrase: KnownPhrase, related: Mapping[str, set[str]]) -> KnownPhrase:
        """`related` has the other names that facts relate each name to."""
        index, key, neighbours = self._index, phrase.key, self._neighbours[phrase.key]
        shared = (other for other in neighbours if self._names_beside[other] > 1)
        substitution, fact = ((), ()) if key in related else self._best_substitution(key, related)
        return phrase._replace(
            facts=sum(map(index.facts, self._entities[key])),
            tied=tuple(sorted(related.get(key, ()))),
            nearness=round(1 / math.log2(1 + min(map(index.facts, shared), default=math.inf)), 2),
            absent=round(len(neighbours - self._mentioned) / len(neighbours), 2),
            rivalry=tuple(round(value, 2) for value in substitution),
            fact=fact,
        )

    def _best_substitution(
        self, key: str, related: Mapping[str, set[str]]
    ) -> tuple[tuple[float, ...], tuple[str, ...]]:
        """Of the unmentioned neighbours of nearby names, the one that this name most likely replaced.

        Returns features of that substitution and the neighbour's fact; or else none, and a fact of its own.
        """
        index, entity, i = self._index, self._entities[key][0], self._first_sentence[key]
        own_neighbours, own_roles = index.neighbours(entity)
        roles, stems = frozenset(own_roles), _stems(self._sentences[i].text)
        nearby = set().union(*self._names_in[max(0, i - _CONTEXT_SENTENCES) : i + _CONTEXT_SENTENCES])
        best, fact = 0.0, (entity, own_roles[0], own_neighbours[0])
        features: tuple[float, ...] = ()
        for name in sorted(nearby.intersection(related).union(self._names_in[i]) - {key}):
            anchor, same_sentence = self._entities[name][0], float(name in self._names_in[i])
            others, anchor_roles = index.neighbours(anchor)
            for other, role in zip(others, anchor_roles, strict=True) if len(others) <= _FEW_FACTS else ():
                if other in self._mentioned or other in self._neighbours[key]:
                    continue
                predicate = self._predicate_stems(role)
                stated, fills_role = len(predicate & stems) / (len(predicate) or 1), float(role ^ 1 in roles)
                if not (stated or fills_role or self._names_beside[other] > 1 or len(others) < 8):
                    continue
                their_roles = index.neighbours(other)[1]
                expected = min(self._names_beside[other] - 1, 3) / 3 * (len(their_roles) < MAX_NEIGHBOURS)
                cosine = len(roles.intersection(their_roles)) / math.sqrt(len(roles) * len(set(their_roles)))
                score = (2 * stated + fills_role + cosine + expected + 0.1) * (1 + same_sentence)
                score *= index.label(other)[:1].isupper() + 0.2
                if score > best:
                    best, fact = score, (anchor, role, other)
                    features = same_sentence, stated, fills_role, cosine, expected, 1 / len(their_roles)
        one, role, other = fact
        triple = index.label(one), index.predicate(role), index.label(other)
        return features, triple[::-1] if role % 2 else triple
