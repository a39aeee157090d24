"""The methods of Zhang et al. (2015), which need no neural network: entity graph, reachability and entity grid."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, inf, log

import numpy as np

from ..graph import DocumentGraph, Floats, Ints
from ..graph.sentence_graph import incidence
from .base import Method, Order

# For one sentence: each linked predecessor, in order, with the weights of its entity and knowledge edges.
Incoming = dict[int, list[float]]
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


def _all_paths(incoming: Incoming, reach: list[float]) -> float:
    """Equation 4: score(j) = sum over i of score(i) + w_m(i, j) + w_k(i, j)."""
    return _log_sum([*(reach[i] for i in incoming), log(sum(map(sum, incoming.values())))])


def _best_path(incoming: Incoming, reach: list[float]) -> float:
    """The heaviest path that ends here."""
    return max(_log_sum([reach[i], log(sum(weights))]) for i, weights in incoming.items())


def _last_edge(incoming: Incoming, reach: list[float]) -> float:
    """Algorithm 1 as printed: each edge overwrites the one before, and knowledge comes last."""
    nearest = max(incoming)
    return _log_sum([reach[nearest], log(incoming[nearest][-1])])


_PATHS: dict[str, Callable[[Incoming, list[float]], float]] = {
    "all": _all_paths,
    "best": _best_path,
    "last": _last_edge,
}


@dataclass
class Reachability(Method):
    """Section 4.1.3: log(1 + S), where S is the mean reachability of the sentences with no outgoing edge."""

    paths: str = "all"
    projection: str = "roles"
    distance: bool = True

    def value(self, graph: DocumentGraph) -> float:
        incoming: list[Incoming] = [{} for _ in range(len(graph))]
        sinks = set(range(len(graph)))
        for edges in graph.entity_edges(self.projection, distance=self.distance), graph.knowledge_edges():
            for source, target, weight in zip(*(column.tolist() for column in edges), strict=True):
                incoming[target].setdefault(source, []).append(weight)
                sinks.discard(source)
        # Equation 4 can double with each sentence, so scores are kept as logarithms.
        reach: list[float] = []
        for linked in incoming:
            reach.append(_PATHS[self.paths](linked, reach) if linked else -inf)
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
