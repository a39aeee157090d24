"""Guinaudeau and Strube's entity graph, with the knowledge edges of Zhang et al."""

from dataclasses import dataclass

from ..graph import DocumentGraph
from .base import Method


@dataclass
class EntityGraph(Method):
    """The average weighted out-degree of the sentences."""

    projection: str = "roles"
    distance: bool = True

    def value(self, graph: DocumentGraph) -> float:
        entity = graph.entity_edges(self.projection, distance=self.distance)
        return float(entity.weight.sum() + graph.knowledge_edges().weight.sum()) / len(graph)
