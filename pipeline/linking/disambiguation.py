"""Collective disambiguation: which of each phrase's candidates the other phrases' candidates support."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph import Floats, Ints, names
from .index import MAX_NEIGHBOURS, LinkIndex, ranges
from .matching import Candidates

Mask = NDArray[np.bool_]
# Paths are followed from a phrase that has at most this many candidates, and are worth this much of a fact.
_MAX_PATH_CANDIDATES, _PATH_SUPPORT = 8, 0.3


class CandidateTable(NamedTuple):
    """A row for each entity that each phrase may name, in the order of the phrases."""

    phrase: Ints
    entity: Ints
    exact: Mask

    @classmethod
    def of(cls, candidates: Sequence[Candidates]) -> "CandidateTable":
        phrase = np.repeat(np.arange(len(candidates)), [len(found.entities) for found in candidates])
        entity = np.array([entity for found in candidates for entity in found.entities], np.int64)
        exact = np.array([found.exact for found in candidates], int)[phrase]
        return cls(phrase, entity, np.arange(len(phrase)) - np.searchsorted(phrase, phrase) < exact)

    def ambiguity(self) -> Ints:
        """For each row, how many candidates its phrase has."""
        return np.bincount(self.phrase)[self.phrase]


class Pairs(NamedTuple):
    """Related rows of a CandidateTable, the lower first, with their count of facts or an entity they share."""

    left: Ints
    right: Ints
    value: Ints

    def where(self, keep: Mask) -> "Pairs":
        return Pairs(self.left[keep], self.right[keep], self.value[keep])

    def among(self, rows: Mask) -> "Pairs":
        return self.where(rows[self.left] & rows[self.right])


def fact_pairs(index: LinkIndex, entities: Ints) -> Pairs:
    """Each two positions whose entities a fact relates."""
    order = np.argsort(entities, kind="stable")
    distinct, starts, sizes = np.unique(entities[order], return_index=True, return_counts=True)
    one, other, counts = index.related(distinct)
    # An entity may be matched by several phrases, on either side.
    repeats = sizes[one]
    left = ranges(starts[one], repeats)
    other, counts = np.repeat(other, repeats), np.repeat(counts, repeats)
    repeats = sizes[other]
    right = order[ranges(starts[other], repeats)]
    left, counts = order[np.repeat(left, repeats)], np.repeat(counts, repeats)
    return Pairs(np.minimum(left, right), np.maximum(left, right), counts)


def pairs_sharing(rows: Ints, values: Ints) -> Pairs:
    """Each two rows that have one value."""
    values, rows = np.divmod(np.unique(values << 32 | rows), 1 << 32)
    places = np.arange(len(rows))
    later = np.searchsorted(values, values, "right") - places - 1
    return Pairs(np.repeat(rows, later), rows[ranges(places + 1, later)], np.repeat(values, later))


def path_pairs(index: LinkIndex, table: CandidateTable) -> Pairs:
    """Paths of two facts that meet in an entity. None of the three may be a hub."""
    sizes = index.listed(table.entity)
    sizes *= (sizes < MAX_NEIGHBOURS) & (table.ambiguity() <= _MAX_PATH_CANDIDATES)
    middles = index.list_others[ranges(index.list_starts[table.entity], sizes)].astype(np.int64)
    pairs = pairs_sharing(np.repeat(np.arange(len(sizes)), sizes), middles)
    is_distinct = table.entity[pairs.left] != table.entity[pairs.right]
    return pairs.where(is_distinct & (index.listed(pairs.value) < MAX_NEIGHBOURS))


def _support(table: CandidateTable, pairs: Pairs) -> Floats:
    """For each row, how many other phrases it is related to."""
    rows, others = np.append(pairs.left, pairs.right), table.phrase[np.append(pairs.right, pairs.left)]
    return np.bincount(np.unique(rows << 32 | others) >> 32, minlength=len(table.entity)).astype(float)


def disambiguate(
    index: LinkIndex, table: CandidateTable, facts: Pairs, paths: Pairs, nouns: Container[str]
) -> Mask:
    """The rows that the document, which has these nouns, supports best.

    With no support, a whole name means its best-known entity, and part of a name its only one.
    """
    support = _support(table, facts) + _PATH_SUPPORT * _support(table, paths).clip(max=3)
    ambiguity, degree = table.ambiguity(), index.degree[table.entity]
    for row in np.flatnonzero(table.exact & (ambiguity > 1)).tolist():
        # A text that speaks of a planet supports `Mercury (planet)`.
        label = index.label(table.entity[row])
        if label.endswith(")") and names.head(names.normalise(label.rpartition("(")[2])) in nouns:
            support[row] += 1.5
    prior = np.where(table.exact, 0.05 + 0.1 * degree / (degree + 10), 0.05 * (ambiguity == 1))
    score = np.where(support > 0, support + 0.2 * table.exact, prior)
    best = np.zeros(table.phrase.max(initial=0) + 1)
    np.maximum.at(best, table.phrase, score)
    return np.asarray((score > 0) & (score == best[table.phrase]))
