"""All that is said of one document. Rows, reports and the spaCy component are views of it, and decide nothing."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..errors import CoherenceError
from ..graph import DocumentGraph
from ..models.base import Score
from ..readers import Passage
from ..readers.text import looks_english
from ..results import ScoreRow

FEWEST_SENTENCES = 2


class Judged(NamedTuple):
    """One sentence. `start` and `end` are offsets in the passage."""

    position: int
    text: str
    start: int
    end: int
    paragraph: int
    strength: float | None
    weak: bool
    fault: str | None


def reason_for(id: str, error: Exception) -> str:
    if isinstance(error, CoherenceError):
        return str(error)
    return f"{id}: {type(error).__name__}: {error}. Try it in smaller parts, and please report this."


@dataclass(frozen=True)
class Assessment:
    """It has a `score` if it is `ok`, and else a `reason`. An exported graph has no `passage`."""

    id: str
    method: str
    signature: str
    fields: Mapping[str, object] = field(default_factory=dict)
    passage: Passage | None = None
    graph: DocumentGraph | None = None
    status: str = "error"
    score: Score | None = None
    reason: str | None = None

    def failed(self, reason: str) -> "Assessment":
        return replace(self, status="error", score=None, reason=reason)

    def scored(self, graph: DocumentGraph, score: Score | Exception | None) -> "Assessment":
        """With what the method made of the graph, which is None if that is too short to be scored."""
        parsed = replace(self, graph=graph)
        if score is None:
            count = f"{len(graph)} sentence{'' if len(graph) == 1 else 's'}"
            return replace(parsed, status="unscorable", reason=f"{count}: coherence needs at least two.")
        if isinstance(score, Exception):
            return parsed.failed(reason_for(self.id, score))
        if not math.isfinite(score.value):
            return parsed.failed(
                f"{self.id}: the model gave no finite score. Train it again at a lower rate."
            )
        if not score.reason and not looks_english(" ".join(sentence.text for sentence in graph.sentences)):
            score = replace(
                score, marks=(), reason="It does not look like English, so its score means little."
            )
        return replace(parsed, status="ok", score=score, reason=score.reason)

    def sentences(self) -> Iterator[Judged]:
        if self.graph is None or self.status == "error":
            return
        strengths = self.score.strengths if self.score else None
        faults = {mark.index: mark.fault for mark in self.score.marks} if self.score else {}
        for i, (sentence, paragraph) in enumerate(
            zip(self.graph.sentences, self.graph.document.paragraphs(), strict=True)
        ):
            strength = strengths[i] if strengths else None
            yield Judged(
                i,
                sentence.text,
                sentence.start,
                sentence.end,
                paragraph,
                strength,
                i in faults,
                faults.get(i),
            )

    def row(self, keep: tuple[str, ...] = ()) -> ScoreRow:
        row = ScoreRow(
            id=self.id,
            status=self.status,
            method=self.method,
            reason=self.reason,
            signature=self.signature,
            kept={name: self.fields.get(name) for name in keep},
        )
        if (graph := self.graph) is not None:
            edges = len(graph.entity_edges().weight), len(graph.knowledge_edges().weight)
            row = replace(row, sentences=len(graph), entity_edges=edges[0], knowledge_edges=edges[1])
            row = replace(row, unjudged_blocks=len(graph.document.skipped))
        if score := self.score:
            row = replace(row, score=score.value, weakest=score.weakest, verdict=score.verdict)
            row = replace(row, weak_sentences=len(score.marks), unjudged_sentences=score.unjudged)
        return row
