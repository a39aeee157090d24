"""What the method says when a document is shuffled, or one sentence is moved or left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph import DocumentGraph, Floats
from ..methods.base import Method, Odds
from ..methods.orders import compare, generator, moved, shuffles

SHUFFLES = 20
# Of a longer document, only this many sentences are shuffled.
MOST_SHUFFLED = 60
# A sentence is tried this many places to either side.
REACH = 15
# A clear gain: in the model's log-odds summed over sentences, or in standard deviations of shuffles' scores.
_CLEAR_ODDS, _CLEAR_SPREAD = 2.0, 1.0


class Shuffled(NamedTuple):
    sentences: int
    shuffles: int
    beaten: int
    tied: int


class Remedy(NamedTuple):
    """`place` is a clearly better index; `intrudes` says that the next sentence would be sound without it."""

    place: int | None
    intrudes: bool = False


def _with_shuffles(method: Method, graph: DocumentGraph) -> Floats:
    """The score of the graph, and then of each shuffle. The seed is fixed, so a file's name plays no part."""
    return method.values(graph, [range(len(graph)), *shuffles(len(graph), SHUFFLES, generator(0, ""))])


def shuffled(method: Method, graph: DocumentGraph) -> Shuffled:
    if len(graph) > MOST_SHUFFLED:
        graph = graph.reordered(range(MOST_SHUFFLED))
    values = _with_shuffles(method, graph)
    outcomes = compare(values[0], values[1:])
    return Shuffled(len(graph), len(outcomes), int((outcomes > 0).sum()), int((outcomes == 0).sum()))


def _places(size: int, sentence: int) -> tuple[range, list[int]]:
    """The stretch around a sentence, and the other places in it."""
    stretch = range(max(0, sentence - REACH - 3), min(size, sentence + REACH + 2))
    return stretch, [i for i in stretch if 0 < abs(i - sentence) <= REACH]


def _by_odds(odds: Odds, size: int, sentence: int) -> Remedy:
    stretch, places = _places(size, sentence)
    at = sentence - stretch.start
    orders = [[stretch[i] for i in moved(len(stretch), at, place - stretch.start)] for place in places]
    given, *tried = odds([stretch, *orders])
    # Taking a stray sentence out raises the score wherever it lands, so it must also be sound there.
    gains = {
        place: found.sum() - given.sum()
        for place, found in zip(places, tried, strict=True)
        if found[place - stretch.start] > 0
    }
    best = max(gains, key=gains.__getitem__, default=None)
    if best is not None and gains[best] >= _CLEAR_ODDS:
        return Remedy(best)
    if not 0 < sentence < size - 1:
        return Remedy(None)
    without = odds([[i for i in stretch if i != sentence]])[0][at]
    return Remedy(None, bool(without > 0 and without - given[at + 1] >= _CLEAR_ODDS / 2))


def _by_values(method: Method, graph: DocumentGraph, sentence: int) -> Remedy:
    stretch, places = _places(len(graph), sentence)
    part, at = graph.reordered(stretch), sentence - stretch.start
    ties = part.ties.roles[at] + part.ties.knowledge[at]
    orders = {place: moved(len(part), at, place - stretch.start) for place in places}
    # As above: only places right after a sentence that it has an edge to.
    places = [p for p in places if p > stretch.start and ties[orders[p][p - stretch.start - 1]]]
    if not places:
        return Remedy(None)
    values = _with_shuffles(method, part)
    tried = method.values(part, [orders[place] for place in places])
    clear = compare(tried.max(), values[0] + _CLEAR_SPREAD * values.std()) > 0
    return Remedy(places[int(np.argmax(tried))] if clear else None)


def remedies(method: Method, graph: DocumentGraph, sentences: Sequence[int]) -> dict[int, Remedy]:
    odds = method.odds_of(graph)
    return {i: _by_odds(odds, len(graph), i) if odds else _by_values(method, graph, i) for i in sentences}
