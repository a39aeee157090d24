"""`explain` and `reorder` for one batch: assess it, and question the model about each document."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ..graph import GraphWithMeta
from ..nlp.parser import Limit
from ..scoring.assessment import Assessment, reason_for
from ..scoring.batch import Pipeline, assess_batch, isolate_errors
from ..scoring.inputs import Item
from . import analysis, reordering
from .evidence import FactFinder, labelled
from .results import Explanation, Reordering
from .search import MOST_SENTENCES

View = TypeVar("View")
REORDER_LIMIT = Limit(MOST_SENTENCES, "reorder takes at most {:,}. Give it one section at a time.")


def explain_batch(
    pipeline: Pipeline, batch: Sequence[Item], *, shuffling: bool = True, unfolding: bool = False
) -> list[Explanation]:
    """Without `shuffling`, the order is not compared with shuffles, which only the summary tells of."""
    explain = partial(
        analysis.explained, method=pipeline.model.method, shuffling=shuffling, unfolding=unfolding
    )
    return [
        _view(partial(explain, find=_fact_finder(pipeline, item)), assessment)
        for item, assessment in zip(batch, assess_batch(pipeline, batch), strict=True)
    ]


def reorder_batch(pipeline: Pipeline, batch: Sequence[Item]) -> list[Reordering]:
    reorder = partial(reordering.reordered, method=pipeline.model.method)
    return [_view(reorder, assessment) for assessment in assess_batch(pipeline, batch)]


def _view(view: Callable[[Assessment], View], assessment: Assessment) -> View:
    [found] = isolate_errors(lambda batch: list(map(view, batch)), [assessment])
    return (
        view(assessment.failed(reason_for(assessment.id, found))) if isinstance(found, Exception) else found
    )


def _fact_finder(pipeline: Pipeline, item: Item) -> FactFinder | None:
    if pipeline.database is None or pipeline.linker is None:
        return None
    # An exported graph may have been linked by other facts than those that are loaded now.
    if isinstance(item, GraphWithMeta) and item.settings.get("knowledge") != pipeline.settings.get(
        "knowledge"
    ):
        return None
    from ..db import facts

    return labelled(partial(facts.between, pipeline.database), pipeline.linker().index.label_of)
