"""Any method, on a graph in which pronouns count as mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import DocumentGraph
from ..nlp.coreference import with_pronouns
from .base import Method, Score


@dataclass
class Coreferring(Method):
    """Each order is resolved afresh: pronouns resolved in the true order would give that order away."""

    plain: Method

    def value(self, graph: DocumentGraph) -> float:
        return self.plain.value(with_pronouns(graph))

    def score(self, graph: DocumentGraph) -> Score:
        return self.plain.score(with_pronouns(graph))

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return self.plain.score_all([with_pronouns(graph) for graph in graphs])
