"""The average reachability score of Zhang et al. (2015), section 4.1.3."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import exp, inf, log

from ..graph import DocumentGraph
from .base import Method

# For one sentence: each linked predecessor, in order, with the weights of its entity and knowledge edges.
Incoming = dict[int, list[float]]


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
    """log(1 + S), where S is the mean reachability of the sentences with no outgoing edge."""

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
