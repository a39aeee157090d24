"""The whole of `explain` and `reorder`: build each document's graph, and then question the scorer about it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Generic, TypeVar

from .. import progress
from ..explanation import analysis, page, search
from ..explanation.results import ExplainedSentence, Explanation, Reordering
from ..graph.built import Built
from ..methods.base import Method
from ..options import RunOptions, Texts
from ..text.readers import Unreadable
from ..writing import check_writable, replacing
from . import building, inputs
from .building import Builder, Job
from .choosing import Choice, settle
from .inputs import Item
from .scoring import NOT_FINITE, too_short
from .spreading import spread

Result = TypeVar("Result", Explanation, Reordering)


class _Stage(ABC, Generic[Result]):
    result: type[Result]

    def __init__(self, run: tuple[Job, Choice]) -> None:
        self.job, self.method = run
        self.builder = Builder(self.job, as_written=True)

    def close(self) -> None:
        self.builder.close()

    @cached_property
    def scorer(self) -> Method:
        return self.method.scorer()

    def row(self, built: Built | Unreadable) -> Callable[..., Result]:
        signature = self.method.signature(built.settings if isinstance(built, Built) else self.job.settings)
        return partial(self.result, id=built.id, method=self.method.name, signature=signature)

    @abstractmethod
    def work(self, built: Built) -> Result: ...

    def _result(self, built: Built | Unreadable) -> Result:
        if isinstance(built, Unreadable):
            return self.row(built)(status="error", reason=built.reason)
        [found] = building.separately(lambda batch: [self.work(own) for own in batch], [built])
        if isinstance(found, Exception):
            return self.row(built)(status="error", reason=building.reason(built.id, found))
        return found

    def __call__(self, chunk: Sequence[Item]) -> list[Result]:
        return [self._result(built) for built in self.builder(chunk)]


class ExplainStage(_Stage[Explanation]):
    result = Explanation

    def work(self, built: Built) -> Explanation:
        graph = built.graph
        if len(graph) < 2:
            alone = partial(ExplainedSentence, id=built.id, index=0, strength=None, weak=False, note=None)
            sentences = [
                alone(text=s.text, start=s.start, end=s.end, entities={}, facts=[], better_index=None)
                for s in graph.sentences
            ]
            return self.row(built)(status="unscorable", reason=too_short(len(graph)), sentences=sentences)
        score = self.scorer.score(graph)
        if not math.isfinite(score.value):
            return self.row(built)(status="error", reason=f"{built.id}: {NOT_FINITE}")
        lookup = None
        # An exported graph may have been linked by other facts than those that are loaded now.
        if graph.links and built.settings.get("knowledge") == self.job.settings.get("knowledge", ""):
            from ..store import facts

            lookup = partial(facts.between, self.builder.database)
        signature = self.method.signature(built.settings)
        return analysis.explained(
            graph, self.scorer, score, lookup, method=self.method.name, signature=signature
        )


class ReorderStage(_Stage[Reordering]):
    result = Reordering

    def work(self, built: Built) -> Reordering:
        row, texts = self.row(built), [sentence.text for sentence in built.graph.sentences]
        if len(texts) < 2:
            return row(
                status="unscorable", reason=too_short(len(texts)), order=[0] * len(texts), sentences=texts
            )
        if len(texts) > search.MOST_SENTENCES:
            limit = f"{len(texts):,} sentences, and reorder takes at most {search.MOST_SENTENCES}"
            return row(status="error", reason=f"{built.id}: {limit}. Give it one section at a time.")
        order, before, after = search.best_order(self.scorer, built.graph)
        if not math.isfinite(before):
            return row(status="error", reason=f"{built.id}: {NOT_FINITE}")
        return row(status="ok", before=before, after=after, order=order, sentences=[texts[i] for i in order])


def _run(
    stage: type[_Stage[Result]], label: str, paths: Sequence[str], texts: Texts | None, options: RunOptions
) -> list[Result]:
    method = settle(options)
    chunks = inputs.chunks(building.watched(inputs.distinct(inputs.read(paths, options, texts))))
    results = []
    with (
        building.job(options, parsing=inputs.has_texts(paths, texts)) as job,
        progress.bar(label, unit="doc") as advance,
    ):
        for result in spread(stage, (job, method), chunks, options.jobs):
            results.append(result)
            advance(1)
    return results


def explain(
    paths: Sequence[str], texts: Texts | None, options: RunOptions, html: Path | None
) -> list[Explanation]:
    if html:
        check_writable(html, paths)
    explanations = _run(ExplainStage, "Explaining", paths, texts, options)
    if html:
        with replacing(html) as draft:
            draft.write_text(page.page(map(vars, explanations)), encoding="utf-8", newline="\n")
    return explanations


def reorder(paths: Sequence[str], texts: Texts | None, options: RunOptions) -> list[Reordering]:
    return _run(ReorderStage, "Reordering", paths, texts, options)
