"""A graph together with where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .sentence_graph import DocumentGraph


def written(settings: Mapping[str, object]) -> str:
    return "|".join(f"{name}:{value}" for name, value in settings.items())


@dataclass(frozen=True)
class Built:
    """`settings` names the parser and the knowledge that made the graph; `fields` are the input's other ones.

    `stale` says why a stored graph is out of date.
    """

    graph: DocumentGraph
    settings: Mapping[str, str]
    fields: Mapping[str, object] = field(default_factory=dict)
    stale: str | None = None

    @property
    def id(self) -> str:
        return self.graph.document.id

    def without_knowledge(self) -> "Built":
        settings = {k: v for k, v in self.settings.items() if k not in ("match", "relatedness")}
        return replace(self, graph=self.graph.without_knowledge(), settings=settings | {"knowledge": "none"})
