"""The stages behind `explain` and `reorder`, which question the method about each assessed document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..graph.built import Built
from ..scoring.assessing import Assessor, Prepared
from ..scoring.assessment import Assessment, reason_for
from ..scoring.building import separately
from ..scoring.inputs import Item
from ..scoring.parallel import Steps
from . import analysis, reordering
from .evidence import FactFinder, labelled
from .results import Explanation, Reordering

View = TypeVar("View")


def _viewed(view: Callable[[Assessment], View], assessment: Assessment) -> View:
    [found] = separately(lambda batch: list(map(view, batch)), [assessment])
    return (
        view(assessment.failed(reason_for(assessment.id, found))) if isinstance(found, Exception) else found
    )


@dataclass(frozen=True)
class Explanations(Steps[Explanation]):
    """Without `shuffling`, the order is not compared with shuffles, which only the summary tells of."""

    assess: Assessor
    shuffling: bool = True
    unfolding: bool = False

    def _finder(self, item: Item) -> FactFinder | None:
        builder = self.assess.builder
        # An exported graph may have been linked by other facts than those that are loaded now.
        foreign = isinstance(item, Built) and item.settings.get("knowledge") != builder.settings.get(
            "knowledge"
        )
        if builder.database is None or builder.linker is None or foreign:
            return None
        from ..db import facts

        return labelled(partial(facts.between, builder.database), builder.linker().index.label_of)

    def prepare(self, chunk: Sequence[Item]) -> Prepared:
        return self.assess.prepare(chunk)

    def judge(self, prepared: Prepared) -> list[Explanation]:
        explained = partial(
            analysis.explained,
            method=self.assess.choice.method,
            shuffling=self.shuffling,
            unfolding=self.unfolding,
        )
        return [
            _viewed(partial(explained, find=self._finder(item)), assessment)
            for (item, _), assessment in zip(prepared, self.assess.judge(prepared), strict=True)
        ]


@dataclass(frozen=True)
class Reorderings(Steps[Reordering]):
    assess: Assessor

    def prepare(self, chunk: Sequence[Item]) -> Prepared:
        return self.assess.prepare(chunk)

    def judge(self, prepared: Prepared) -> list[Reordering]:
        reordered = partial(reordering.reordered, method=self.assess.choice.method)
        return [_viewed(reordered, assessment) for assessment in self.assess.judge(prepared)]
