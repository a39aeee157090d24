"""From an assessment to a better order. Sentences move only within their paragraphs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from ..assessment import Assessment
from ..methods.base import Method
from ..text import rewriting
from ..text.readers import Passage
from .results import Reordering
from .search import best_order


def _runs(paragraphs: Sequence[int]) -> list[range]:
    """The paragraphs of several sentences. A text that has none is taken as a list to be put in order."""
    starts = [i for i, paragraph in enumerate(paragraphs) if not i or paragraph != paragraphs[i - 1]]
    runs = [range(start, end) for start, end in pairwise([*starts, len(paragraphs)]) if end - start > 1]
    return runs or [range(len(paragraphs))]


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
        runs = [
            run
            for run in _runs(paragraphs)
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
