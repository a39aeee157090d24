"""The stage that every view of a document starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..graph.built import Built
from ..models.load import Choice
from ..readers import Passage, Unreadable
from .assessment import FEWEST_SENTENCES, Assessment
from .building import Builder, separately
from .inputs import Item
from .parallel import Steps, aside

Prepared = list[tuple[Item, Built | Unreadable]]


@dataclass(frozen=True)
class Assessor(Steps[Assessment]):
    """With `split`, a worker builds the graphs while the model loads: imports in threads would take turns."""

    builder: Builder
    choice: Choice
    split: bool = False

    def blank(self, item: Item, settings: Mapping[str, str] | None = None) -> Assessment:
        """What is known of a document before it is scored."""
        signature = self.choice.signature(self.builder.settings if settings is None else settings)
        fields = {} if isinstance(item, Unreadable) else item.fields
        return Assessment(
            item.id, self.choice.name, signature, fields, item if isinstance(item, Passage) else None
        )

    def prepare(self, chunk: Sequence[Item]) -> Prepared:
        built = (
            aside(self.builder, chunk, self.choice.method) if self.split and chunk else self.builder(chunk)
        )
        return list(zip(chunk, built, strict=True))

    def judge(self, prepared: Prepared) -> list[Assessment]:
        graphs = {
            i: b.graph
            for i, (_, b) in enumerate(prepared)
            if isinstance(b, Built) and len(b.graph) >= FEWEST_SENTENCES
        }
        found = separately(self.choice.method().score_all, list(graphs.values())) if graphs else []
        scores = dict(zip(graphs, found, strict=True))
        return [
            self.blank(item, made.settings).scored(made.graph, scores.get(i))
            if isinstance(made, Built)
            else self.blank(item).failed(made.reason)
            for i, (item, made) in enumerate(prepared)
        ]
