"""What the method says when a document is shuffled, or one sentence is moved or left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph import DocumentGraph
from ..models.base import Method, Odds
from ..models.orders import compare, generator, moved, shuffles

SHUFFLES = 20
# Of a longer document, only this many sentences are shuffled.
MOST_SHUFFLED = 60
# A sentence is tried this many places to either side.
REACH = 15
# What the next sentence must gain when an intruder is left out.
_RELIEF = 1.0


class Shuffled(NamedTuple):
    sentences: int
    shuffles: int
    beaten: int
    tied: int


def shuffled(method: Method, graph: DocumentGraph) -> Shuffled:
    if len(graph) > MOST_SHUFFLED:
        graph = graph.reordered(range(MOST_SHUFFLED))
    # The seed is fixed, so a file's name plays no part.
    values = method.values(graph, [range(len(graph)), *shuffles(len(graph), SHUFFLES, generator(0, ""))])
    outcomes = compare(values[0], values[1:])
    return Shuffled(len(graph), len(outcomes), int((outcomes > 0).sum()), int((outcomes == 0).sum()))


class Rule(NamedTuple):
    """Least log-odds: a move's gain over all sentences, its lead over the next best, and its sentence's there."""

    gain: float
    margin: float
    soundness: float


# Chosen on the dev files by benchmarks/places.py, with the aim that four offers in five are right.
RULE = Rule(6.0, 3.0, 2.0)


class Move(NamedTuple):
    """The best other place for a sentence. The numbers are as in `Rule`."""

    place: int
    gain: float
    margin: float
    soundness: float

    def clear(self, rule: Rule = RULE) -> bool:
        # Taking a stray sentence out raises the score wherever it lands, so it must also be sound there.
        return bool(self.gain >= rule.gain and self.margin >= rule.margin and self.soundness > rule.soundness)


def _stretch(size: int, sentence: int) -> range:
    return range(max(0, sentence - REACH - 3), min(size, sentence + REACH + 2))


def best_move(odds: Odds, size: int, sentence: int) -> Move:
    stretch = _stretch(size, sentence)
    places = [i for i in stretch if 0 < abs(i - sentence) <= REACH]
    moves = (moved(len(stretch), sentence - stretch.start, place - stretch.start) for place in places)
    found = odds([stretch, *([stretch[i] for i in order] for order in moves)])
    gains = found[1:].sum(1) - found[0].sum()
    best = int(gains.argmax())
    margin = gains[best] - np.delete(gains, best).max(initial=0)
    return Move(places[best], gains[best], margin, found[1 + best, places[best] - stretch.start])


def places(method: Method, graph: DocumentGraph, sentences: Sequence[int]) -> dict[int, int]:
    """The index that each would have in a clearly better place, if it has one."""
    odds = method.odds_of(graph)
    moves = {i: best_move(odds, len(graph), i) for i in sentences} if odds else {}
    return {i: move.place for i, move in moves.items() if move.clear()}


def _intrudes(odds: Odds, size: int, sentence: int) -> bool:
    stretch = _stretch(size, sentence)
    at = sentence - stretch.start
    given, without = odds([stretch])[0][at + 1], odds([[i for i in stretch if i != sentence]])[0][at]
    return bool(without > 0 and without - given >= _RELIEF)


def intruders(method: Method, graph: DocumentGraph, sentences: Sequence[int]) -> set[int]:
    """Those without which the next sentence would be sound."""
    odds, size = method.odds_of(graph), len(graph)
    return {i for i in sentences if odds and 0 < i < size - 1 and _intrudes(odds, size, i)}
