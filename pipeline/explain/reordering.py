"""From an assessment to a better order. Sentences move only within their paragraphs."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import pairwise

from ..graph import Break
from ..models.base import Method
from ..readers import Passage
from ..scoring.assessment import Assessment
from . import rewriting
from .results import Reordering
from .search import best_order


def _runs(layout: Sequence[Break], headings: Collection[int]) -> list[range]:
    """The paragraphs of several sentences. In a text that has none, each section is a list to be put in order."""

    def between(starts: Collection[int]) -> list[range]:
        return [range(a, b) for a, b in pairwise(sorted({0, *starts, len(layout)})) if b - a > 1]

    labels = [i for i, before in enumerate(layout) if before == Break.LABEL]
    sections = {*headings, *labels, *(i + 1 for i in labels)}
    sections |= {i for i, before in enumerate(layout) if before == Break.SECTION}
    return between(sections | {i for i, before in enumerate(layout) if before != Break.NONE}) or between(
        sections
    )


def reordered(assessment: Assessment, method: Callable[[], Method]) -> Reordering:
    result = partial(
        Reordering,
        id=assessment.id,
        status=assessment.status,
        method=assessment.method,
        signature=assessment.signature,
        reason=None if assessment.score else assessment.reason,
    )
    if assessment.graph is None or assessment.status == "error":
        return result()
    sentences, passage = list(assessment.sentences()), assessment.passage
    spans, paragraphs = [(s.start, s.end) for s in sentences], [s.paragraph for s in sentences]
    order = list(range(len(sentences)))
    if assessment.score:
        starts = [start for start, _ in spans]
        headings = [bisect_left(starts, heading.offset) for heading in passage.headings] if passage else []
        runs = [
            run
            for run in _runs(assessment.graph.document.layout(), headings)
            if not passage or rewriting.movable(passage, spans[run.start : run.stop])
        ]
        order, after = best_order(method(), assessment.graph, assessment.score.value, runs)
        result = partial(result, before=assessment.score.value, after=after)
    if passage is None:
        passage, spans = _retold(assessment)
    written = [passage.content[slice(*spans[i])] for i in order]
    return result(
        order=order, sentences=written, paragraphs=paragraphs, text=rewriting.rewritten(passage, spans, order)
    )


def _retold(assessment: Assessment) -> tuple[Passage, list[tuple[int, int]]]:
    """An exported graph keeps only its sentences and where its paragraphs begin."""
    content, spans, paragraph = "", [], 0
    for sentence in assessment.sentences():
        content += "\n\n" if sentence.paragraph > paragraph else " " * bool(content)
        spans.append((len(content), len(content) + len(sentence.text)))
        content, paragraph = content + sentence.text, sentence.paragraph
    return Passage(assessment.id, "", content), spans
