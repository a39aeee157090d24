"""The spaCy component: `nlp.add_pipe("coherence")`.

spaCy imports this module whenever it loads a pipeline, our own parser included, so the work is imported late.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from .options import RunOptions

if TYPE_CHECKING:
    from .graph.built import Built
    from .methods.base import Method
    from .run.building import Builder
    from .text.readers import Unreadable

_SETTINGS = (
    "method",
    "model",
    "knowledge",
    "match",
    "relatedness",
    "projection",
    "distance",
    "paths",
    "device",
    "backend",
)
_ON_DOC = ("score", "weakest", "sentences", "reason", "signature", "verdict")


def _overlapping(span: Span) -> list[dict[str, Any]]:
    """The scored sentences that a span touches. The pipeline's own sentences need not be the same."""
    sentences = span.doc._.coherence_sentences or ()
    return [own for own in sentences if own["start"] < span.end_char and span.start_char < own["end"]]


def _strength(span: Span) -> float | None:
    return min((own["strength"] for own in _overlapping(span) if own["strength"] is not None), default=None)


def _is_weakest(span: Span) -> bool:
    return any(own["index"] == span.doc._.coherence_weakest for own in _overlapping(span))


class Component:
    """Scores `doc.text` with the project's own parser, so that no number depends on the host pipeline."""

    def __init__(self, options: RunOptions) -> None:
        from .run.choosing import settle

        self._method = settle(options)
        for name in _ON_DOC:
            Doc.set_extension(f"coherence_{name}", default=None, force=True)
        Span.set_extension("coherence_strength", getter=_strength, force=True)
        Span.set_extension("coherence_is_weakest", getter=_is_weakest, force=True)

    def __reduce__(self) -> tuple[type["Component"], tuple[RunOptions]]:
        return Component, (self._method.options,)

    @cached_property
    def _scorer(self) -> "Method":
        return self._method.scorer()

    @cached_property
    def _builder(self) -> "Builder":
        from .graph import Document
        from .run import building

        with (
            building.job(self._method.options) as job,
            closing(building.Builder(job, as_written=True)) as builder,
        ):
            # Linking once reads the facts in, and after that the database is not needed.
            builder.link(Document("", ()))
        return builder

    def _results(self, built: "Built | Unreadable") -> dict[str, object]:
        from .run.scoring import NOT_FINITE, too_short
        from .text.readers import Unreadable

        if isinstance(built, Unreadable):
            return {"reason": built.reason, "sentences": []}
        graph = built.graph
        score = self._scorer.score(graph) if len(graph) > 1 else None
        if score and not math.isfinite(score.value):
            return {"reason": NOT_FINITE, "sentences": []}
        strengths = score.strengths if score and score.strengths else [None] * len(graph)
        # Plain values, so that `Doc.to_bytes` can write them.
        faults = {mark.index: mark.fault for mark in score.marks} if score else {}
        sentences = [
            {"index": i, "text": own.text, "start": own.start, "end": own.end, "strength": strengths[i]}
            | {"fault": faults.get(i)}
            for i, own in enumerate(graph.sentences)
        ]
        if score is None:
            return {"reason": too_short(len(graph)), "sentences": sentences}
        found = {"weakest": score.weakest, "verdict": score.verdict, "reason": score.reason}
        return {"score": score.value, "sentences": sentences, **found}

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        from .text.readers import Passage

        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            signature = self._method.signature(self._builder.job.settings)
            graphs = self._builder([Passage("doc", "texts", doc.text) for doc in batch])
            for doc, built in zip(batch, graphs, strict=True):
                results = self._results(built) | {"signature": signature}
                for name in _ON_DOC:
                    doc._.set(f"coherence_{name}", results.get(name))
                yield doc

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))


@Language.factory(
    "coherence",
    default_config={name: getattr(RunOptions, name) for name in _SETTINGS},
    assigns=[f"doc._.coherence_{name}" for name in _ON_DOC],
)
def make_component(
    nlp: Language,
    name: str,
    method: str | None,
    model: str | None,
    knowledge: bool,
    match: str,
    relatedness: str,
    projection: str,
    distance: bool,
    paths: str,
    device: str,
    backend: str,
) -> Component:
    given = locals()
    return Component(RunOptions(**{setting: given[setting] for setting in _SETTINGS}))
