"""What every scoring method gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import DocumentGraph, Floats

Order = Sequence[int]


@dataclass(frozen=True)
class Score:
    value: float
    weakest: int
    strengths: tuple[float, ...] | None = None


class Scorer(ABC):
    """Scores graphs of at least two sentences. Higher is more coherent."""

    @abstractmethod
    def value(self, graph: DocumentGraph) -> float: ...

    def score(self, graph: DocumentGraph) -> Score:
        return Score(self.value(graph), weakest(incoming_weight(graph)))

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [self.score(graph) for graph in graphs]

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        """The score of the graph in each order."""
        return np.array([self.value(graph.reordered(order)) for order in orders])


def incoming_weight(graph: DocumentGraph) -> Floats:
    """For each sentence, the weight of its edges from earlier ones."""
    entity, knowledge = graph.entity_edges(), graph.knowledge_edges()
    weights = np.concatenate([entity.weight, knowledge.weight])
    return np.bincount(np.concatenate([entity.target, knowledge.target]), weights, len(graph)).astype(float)


def shares(sentences: int) -> Floats:
    """Each sentence's share of a document's log-odds. The first counts half: openings differ most by genre."""
    weights = np.ones(sentences)
    weights[0] = 0.5
    return np.asarray(weights / weights.sum())


def weakest(ties: Floats) -> int:
    """The sentence least tied to what precedes it, which the first sentence cannot be."""
    return 1 + int(np.argmin(ties[1:]))
