"""The methods of Zhang et al. (2015), which need no neural network: entity graph, reachability and entity grid."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, inf, log

import numpy as np

from ..graph import DocumentGraph, Floats, Ints
from ..graph.sentence_graph import incidence
from .base import Method, Order

# Subject, object, other and absent, over two and three sentences, for salient entities and for the rest.
TRANSITIONS = 2 * (4**2 + 4**3)
_ENTITIES_AT_ONCE = 256


@dataclass
class EntityGraph(Method):
    """Guinaudeau and Strube's average weighted out-degree of the sentences, with knowledge edges added."""

    projection: str = "roles"
    distance: bool = True

    def value(self, graph: DocumentGraph) -> float:
        entity = graph.entity_edges(self.projection, distance=self.distance)
        return float(entity.weight.sum() + graph.knowledge_edges().weight.sum()) / len(graph)


def _log_sum(logs: Iterable[float]) -> float:
    logs = list(logs)
    top = max(logs)
    return top if top == -inf else top + log(sum(exp(value - top) for value in logs))


@dataclass
class Reachability(Method):
    """Section 4.1.3: log(1 + S), where S is the mean reachability of the sentences with no outgoing edge."""

    paths: str = "all"
    projection: str = "roles"
    distance: bool = True

    def _reach(self, incoming: dict[int, list[float]], reach: list[float]) -> float:
        """`incoming` has each linked predecessor, with the weights of its entity and knowledge edges."""
        if self.paths == "all":
            # Equation 4: score(j) = sum over i of score(i) + w_m(i, j) + w_k(i, j)
            return _log_sum([*(reach[i] for i in incoming), log(sum(map(sum, incoming.values())))])
        if self.paths == "best":
            return max(_log_sum([reach[i], log(sum(weights))]) for i, weights in incoming.items())
        # Algorithm 1 as printed: each edge overwrites the one before, and knowledge comes last.
        nearest = max(incoming)
        return _log_sum([reach[nearest], log(incoming[nearest][-1])])

    def value(self, graph: DocumentGraph) -> float:
        incoming: list[dict[int, list[float]]] = [{} for _ in range(len(graph))]
        sinks = set(range(len(graph)))
        for edges in graph.entity_edges(self.projection, distance=self.distance), graph.knowledge_edges():
            for source, target, weight in zip(*(column.tolist() for column in edges), strict=True):
                incoming[target].setdefault(source, []).append(weight)
                sinks.discard(source)
        # Equation 4 can double with each sentence, so scores are kept as logarithms.
        reach: list[float] = []
        for linked in incoming:
            reach.append(self._reach(linked, reach) if linked else -inf)
        return _log_sum([0.0, _log_sum(reach[i] for i in sinks) - log(len(sinks))])


def _grids(graph: DocumentGraph) -> Iterator[tuple[bool, Ints]]:
    """[sentences, entities] roles, a few columns at a time. A salient entity is mentioned at least twice."""
    mentions = Counter(m.entity for sentence in graph.sentences for m in sentence.mentions)
    roles = [sentence.entity_roles() for sentence in graph.sentences]
    for salient in True, False:
        entities = [entity for entity, count in mentions.items() if (count > 1) == salient]
        for start in range(0, len(entities), _ENTITIES_AT_ONCE):
            some = set(entities[start : start + _ENTITIES_AT_ONCE])
            grid, _ = incidence([{e: role for e, role in row.items() if e in some} for row in roles])
            yield salient, grid.astype(np.int64)


def transition_features(graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
    """[orders, TRANSITIONS]: each transition's share of those of its length and salience."""
    two, three = np.zeros((len(orders), 2, 4**2)), np.zeros((len(orders), 2, 4**3))
    for salient, grid in _grids(graph):
        for i, order in enumerate(orders):
            rows = grid[list(order)]
            pairs = rows[:-1] * 4 + rows[1:]
            two[i, int(salient)] += np.bincount(pairs.ravel(), minlength=4**2)
            three[i, int(salient)] += np.bincount((pairs[:-1] * 4 + rows[2:]).ravel(), minlength=4**3)
    shares = [counts / counts.sum(2, keepdims=True).clip(1) for counts in (two, three)]
    return np.concatenate(shares, 2).reshape(len(orders), -1)


def knowledge_features(graph: DocumentGraph) -> Floats:
    """p(b_k) for the eight ways that knowledge can join three adjacent sentences, and p(E)."""
    source, target, _ = graph.knowledge_edges()
    one, two = (np.bincount(source[target - source == step], minlength=len(graph)) for step in (1, 2))
    patterns = one[:-2] + 2 * one[1:-1] + 4 * two[:-2]
    return np.append(np.bincount(patterns, minlength=8) / max(len(patterns), 1), len(source) / len(graph))


def grid_features(graph: DocumentGraph, orders: Sequence[Order], knowledge: bool) -> Floats:
    found = transition_features(graph, orders)
    if knowledge:
        return np.hstack([found, [knowledge_features(graph.reordered(order)) for order in orders]])
    return found


@dataclass
class Grid(Method):
    """Barzilay and Lapata's entity grid with knowledge features, weighted by a linear ranking SVM."""

    weights: Floats

    def value(self, graph: DocumentGraph) -> float:
        return float(self.values(graph, [range(len(graph))])[0])

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        return grid_features(graph, orders, len(self.weights) > TRANSITIONS) @ self.weights
