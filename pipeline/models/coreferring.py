"""Any method, on a graph in which pronouns count as mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import DocumentGraph
from .base import Method, Score


@dataclass
class Coreferring(Method):
    """Each order is resolved afresh: pronouns resolved in the true order would give that order away."""

    plain: Method

    def value(self, graph: DocumentGraph) -> float:
        return self.plain.value(graph.with_pronouns())

    def score(self, graph: DocumentGraph) -> Score:
        return self.plain.score(graph.with_pronouns())

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return self.plain.score_all([graph.with_pronouns() for graph in graphs])
