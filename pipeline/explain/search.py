"""The search for the best order of a document's sentences.

A table of how well each sentence follows each other one proposes orders and changes to them. Only the method
accepts any. Effort is counted in sentences scored and not in seconds, so that a result can be repeated.
"""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np
from xxhash import xxh3_64_intdigest

from ..graph import DocumentGraph, Floats, Ints
from ..models.base import Method, Odds, Order, Values, shares
from ..models.orders import compare

MOST_SENTENCES = 200
_EXHAUSTIVE = 5
# The edge-aware network takes this many sentences at once; beyond that, each costs far more.
_AT_ONCE = 64
_EFFORT, _LONG_EFFORT = 12_000, 2_000
_ROUND = 2_000
_BEAM = 200
_STARTS, _CLIMBS = 30, 3
# A reader chooses among as many proposals as hold this many sentences.
_PROPOSED = 60
# A paragraph's orders are judged after this many sentences of the text before it.
_CONTEXT = 3

# The three cuts around two adjacent runs of sentences.
Swap = tuple[int, int, int]


def _covering(sentences: Ints) -> Ints:
    """Orders in which each sentence comes first, and right after each other one: a Williams design."""
    size = len(sentences)
    steps = np.arange(size)
    zigzag = np.where(steps % 2, (steps + 1) // 2, -(steps // 2))
    orders = sentences[(zigzag + steps[:, None]) % size]
    return np.vstack([orders, orders[:, ::-1]]) if size % 2 else orders


def _follows(graph: DocumentGraph, odds: Odds | None) -> Floats:
    """[earlier, later], with one more row and column that stand for the two ends of the document."""
    size = len(graph)
    table, seen = np.zeros((2, size + 1, size + 1))
    if odds is None:
        table[:size, :size] = graph.adjacency.roles + graph.adjacency.knowledge
        return np.asarray(table)
    groups = np.array_split(np.arange(size), max(2, -(-2 * size // _AT_ONCE)))
    for pair in combinations(groups, 2):
        orders = _covering(np.concatenate(pair))
        before = np.insert(orders[:, :-1], 0, size, axis=1)
        np.add.at(table, (before, orders), odds(orders.tolist()))
        np.add.at(seen, (before, orders), 1)
    return np.asarray(table / seen.clip(1))


def _chains(follows: Floats) -> list[list[int]]:
    """Beam search for the orders whose neighbours follow best, the best first."""
    size = len(follows) - 1
    # Every order holds every sentence, so this changes no ranking, but it stops easy ones being spent early.
    follows = follows[:, :size] - np.sort(follows[:, :size], axis=0)[-3:].mean(0)
    paths, totals, used = np.full((1, 1), size), np.zeros(1), np.zeros((1, size), bool)
    for _ in range(size):
        longer = np.where(used, -np.inf, totals[:, None] + follows[paths[:, -1]]).ravel()
        best = np.argsort(-longer, kind="stable")[: min(_BEAM, np.count_nonzero(~used))]
        path, sentence = np.divmod(best, size)
        paths, totals, used = np.column_stack([paths[path], sentence]), longer[best], used[path]
        used[np.arange(len(best)), sentence] = True
    return [path[1:] for path in paths.tolist()]


def _swapped(order: list[int], swaps: Sequence[Swap]) -> list[int]:
    """The order after each swap that does not touch an earlier one."""
    order, touched = order.copy(), set[int]()
    for a, b, c in swaps:
        if touched.isdisjoint(range(a, c + 1)):
            order[a:c] = order[b:c] + order[a:b]
            touched.update(range(a, c + 1))
    return order


class _Climber:
    """Swaps two adjacent runs of sentences for as long as that raises the score."""

    def __init__(self, values: Values, follows: Floats) -> None:
        self._values, self._follows = values, follows
        size = len(follows) - 1
        self.left = (_EFFORT if size <= _AT_ONCE else _LONG_EFFORT) // size
        self.batch = min(_ROUND // size, self.left // 4)
        cuts = np.arange(size + 1)
        self._cuts = np.nonzero((cuts[:, None, None] < cuts[:, None]) & (cuts[:, None] < cuts))
        self.known: dict[tuple[int, ...], float] = {}

    def judge(self, orders: Sequence[Order]) -> Floats:
        keys = [tuple(order) for order in orders]
        if new := [key for key in keys if key not in self.known]:
            self.known.update(zip(new, self._values(new).tolist(), strict=True))
            self.left -= len(new)
        return np.array([self.known[key] for key in keys])

    def _swaps(self, order: list[int]) -> list[Swap]:
        """The cuts of as many swaps as can be afforded, the most promising first."""
        padded = np.array([len(order), *order, len(order)])
        # joins[i, j]: how well what comes after cut j follows what comes before cut i.
        joins = self._follows[padded[:-1, None], padded[1:]]
        a, b, c = self._cuts
        gain = joins[a, b] + joins[c, a] + joins[b, c] - joins[a, a] - joins[b, b] - joins[c, c]
        best = np.argsort(-gain, kind="stable")[: max(0, self.left)]
        return list(zip(a[best], b[best], c[best], strict=True))

    def climb(self, order: list[int]) -> None:
        swaps, visited = self._swaps(order), [order]
        while swaps and self.left > 0:
            tried, swaps = swaps[: self.batch], swaps[self.batch :]
            values = self.judge([order, *(_swapped(order, [swap]) for swap in tried)])
            gained = compare(values[1:], values[0]) > 0
            # A call to the model costs more than an order does, so all the gains of a round are taken.
            better = _swapped(order, [tried[i] for i in np.argsort(-values[1:], kind="stable") if gained[i]])
            if better not in visited:
                order, swaps = better, self._swaps(better)
                visited.append(order)
        self.judge([order])


def _search(method: Method, graph: DocumentGraph) -> list[Order]:
    """The orders that were tried, the best first."""
    odds = method.odds_of(graph)
    # Log-odds still tell orders apart where their probabilities have all reached 1.
    values = (lambda orders: odds(orders) @ shares(len(graph))) if odds else method.values_of(graph)
    if len(graph) <= _EXHAUSTIVE:
        every = list(permutations(range(len(graph))))
        return [every[i] for i in np.argsort(-values(every), kind="stable")]
    follows = _follows(graph, odds)
    climber = _Climber(values, follows)
    starts = _chains(follows)[: min(climber.batch, _STARTS)]
    for start in np.argsort(-climber.judge(starts), kind="stable")[:_CLIMBS]:
        climber.climb(starts[start])
    return [order for order, _ in sorted(climber.known.items(), key=lambda tried: -tried[1])]


def _proposals(method: Method, graph: DocumentGraph, run: range, count: int) -> list[list[int]]:
    # The search starts from an order that depends on the sentences alone.
    neutral = sorted(run, key=lambda i: xxh3_64_intdigest(graph.sentences[i].text.encode(errors="replace")))
    return [[neutral[i] for i in order] for order in _search(method, graph.reordered(neutral))[:count]]


def best_order(
    method: Method, graph: DocumentGraph, before: float, runs: Sequence[range]
) -> tuple[list[int], float]:
    """The best order found within each run of sentences, and its score. The given one stays unless beaten."""
    given, texts = list(range(len(graph))), [sentence.text for sentence in graph.sentences]
    order = given.copy()
    for run in runs:
        alone = method.quick is method and len(run) == len(graph)
        count = 1 if alone else max(1, _PROPOSED // len(graph), 3 * (len(run) < len(graph)))
        proposed = _proposals(method.quick, graph, run, count)
        if new := [found for found in proposed if [texts[i] for i in found] != texts[run.start : run.stop]]:
            lead, tail = order[max(0, run.start - _CONTEXT) : run.start], order[run.stop : run.stop + 1]
            around = sorted([*lead, *run, *tail])
            tried = [[around.index(i) for i in (*lead, *found, *tail)] for found in (run, *new)]
            values = method.values(graph.reordered(around), tried)
            if compare(values[1:].max(), values[0]) > 0:
                order[run.start : run.stop] = new[int(values[1:].argmax())]
    after = before if order == given else method.value(graph.reordered(order))
    return (order, after) if compare(after, before) > 0 else (given, before)
