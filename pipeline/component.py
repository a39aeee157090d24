"""The spaCy component: `nlp.add_pipe("coherence")`.

spaCy imports this module whenever it loads a pipeline, our own parser included, so the work is imported late.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from .options import RunOptions

if TYPE_CHECKING:
    from .scoring.assessment import Assessment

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
    "coreference",
)
_ON_DOC = ("score", "weakest", "sentences", "reason", "signature", "verdict")


def _overlapping(span: Span) -> list[dict[str, Any]]:
    """The scored sentences that a span touches. The pipeline's own sentences need not be the same."""
    sentences = span.doc._.coherence_sentences or ()
    return [
        scored for scored in sentences if scored["start"] < span.end_char and span.start_char < scored["end"]
    ]


def _strength(span: Span) -> float | None:
    return min(
        (scored["strength"] for scored in _overlapping(span) if scored["strength"] is not None), default=None
    )


def _is_weakest(span: Span) -> bool:
    return any(scored["index"] == span.doc._.coherence_weakest for scored in _overlapping(span))


def _results(assessment: "Assessment") -> dict[str, object]:
    """Plain values, so that `Doc.to_bytes` can write them."""
    sentences = [
        {
            "index": s.position,
            "text": s.text,
            "start": s.start,
            "end": s.end,
            "strength": s.strength,
            "fault": s.fault,
        }
        for s in assessment.sentences()
    ]
    return vars(assessment.row()) | {"sentences": sentences}


class Component:
    """Scores `doc.text` with the project's own parser, so that no number depends on the host pipeline."""

    def __init__(self, options: RunOptions) -> None:
        from .scoring.scorer import Scorer

        self._options, self._scorer = options, Scorer(**vars(options))
        for name in _ON_DOC:
            Doc.set_extension(f"coherence_{name}", default=None, force=True)
        Span.set_extension("coherence_strength", getter=_strength, force=True)
        Span.set_extension("coherence_is_weakest", getter=_is_weakest, force=True)

    def __reduce__(self) -> tuple[type["Component"], tuple[RunOptions]]:
        return Component, (self._options,)

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        from .readers import Passage
        from .scoring.batch import assess_batch
        from .scoring.inputs import Input
        from .scoring.scorer import map_documents

        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            documents = Input([Passage("doc", "texts", doc.text) for doc in batch])
            assessments = list(map_documents(self._scorer, assess_batch, documents))
            for doc, results in zip(batch, map(_results, assessments), strict=True):
                for name in _ON_DOC:
                    doc._.set(f"coherence_{name}", results[name])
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
    coreference: bool,
) -> Component:
    given = locals()
    return Component(RunOptions(jobs=1, **{setting: given[setting] for setting in _SETTINGS}))
