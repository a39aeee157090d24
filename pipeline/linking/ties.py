"""How facts tie the entities that a document's phrases may name, and which of those entities it means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph import Floats, Ints
from .index import LISTED, LinkIndex, ranges
from .matching import Candidates

Mask = NDArray[np.bool_]
# Paths are followed from a phrase that has at most this many candidates, and are worth this much of a fact.
_MOST_CANDIDATES, _PATH_SUPPORT = 8, 0.3


class Guesses(NamedTuple):
    """A row for each entity that each phrase may name, in the order of the phrases."""

    phrase: Ints
    entity: Ints
    exact: Mask

    @classmethod
    def of(cls, candidates: Sequence[Candidates]) -> "Guesses":
        phrase = np.repeat(np.arange(len(candidates)), [len(found.entities) for found in candidates])
        entity = np.fromiter(
            (entity for found in candidates for entity in found.entities), np.int64, len(phrase)
        )
        exact = np.array([found.exact for found in candidates], int)[phrase]
        return cls(phrase, entity, np.arange(len(phrase)) - np.searchsorted(phrase, phrase) < exact)


class Ties(NamedTuple):
    """Pairs of guesses, the lower row first. `by` is the count of their facts, or the entity between them."""

    left: Ints
    right: Ints
    by: Ints

    def where(self, keep: Mask) -> "Ties":
        return Ties(self.left[keep], self.right[keep], self.by[keep])

    def among(self, rows: Mask) -> "Ties":
        return self.where(rows[self.left] & rows[self.right])


def direct(index: LinkIndex, entities: Ints) -> Ties:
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
    return Ties(np.minimum(left, right), np.maximum(left, right), counts)


def sharing(rows: Ints, values: Ints) -> Ties:
    """Each two rows that have one value."""
    values, rows = np.divmod(np.unique(values << 32 | rows), 1 << 32)
    places = np.arange(len(rows))
    later = np.searchsorted(values, values, "right") - places - 1
    return Ties(np.repeat(rows, later), rows[ranges(places + 1, later)], np.repeat(values, later))


def paths(index: LinkIndex, guesses: Guesses) -> Ties:
    """Two facts that meet in an entity. None of the three may be a hub."""
    sizes = index.listed(guesses.entity)
    sizes *= (sizes < LISTED) & (np.bincount(guesses.phrase)[guesses.phrase] <= _MOST_CANDIDATES)
    middles = index.list_others[ranges(index.list_starts[guesses.entity], sizes)].astype(np.int64)
    found = sharing(np.repeat(np.arange(len(sizes)), sizes), middles)
    return found.where(
        (index.listed(found.by) < LISTED) & (guesses.entity[found.left] != guesses.entity[found.right])
    )


def _support(guesses: Guesses, ties: Ties) -> Floats:
    """For each guess, how many other phrases it is tied to."""
    rows, others = np.append(ties.left, ties.right), guesses.phrase[np.append(ties.right, ties.left)]
    return np.bincount(np.unique(rows << 32 | others) >> 32, minlength=len(guesses.entity)).astype(float)


def chosen(index: LinkIndex, guesses: Guesses, facts: Ties, routes: Ties, hinted: Mask) -> Mask:
    """The guesses that the rest of the document supports best. `hinted` ones are described in it.

    With no support, a whole name means its best-known entity, and part of a name its only one.
    """
    support = _support(guesses, facts) + _PATH_SUPPORT * _support(guesses, routes).clip(max=3) + 1.5 * hinted
    degree, phrase = index.degree[guesses.entity], guesses.phrase
    prior = np.where(
        guesses.exact, 0.05 + 0.1 * degree / (degree + 10), 0.05 * (np.bincount(phrase)[phrase] == 1)
    )
    worth = np.where(support > 0, support + 0.2 * guesses.exact, prior)
    best = np.zeros(phrase.max(initial=0) + 1)
    np.maximum.at(best, phrase, worth)
    return np.asarray((worth > 0) & (worth == best[phrase]))
