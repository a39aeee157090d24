"""Explaining a batch: score it, then probe the model by shuffling, moving and leaving out sentences."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ..graph import DocumentGraph, GraphWithMeta
from ..models.base import Method, Odds, Score, compare, moved, seeded_rng, shuffles
from ..scoring.assessment import Assessment, Judged, reason_for
from ..scoring.batch import Pipeline, assess_batch, isolate_errors
from ..scoring.inputs import Item
from .evidence import FactLookup, link_evidence, shared_entities
from .notes import entity_note, fault_note
from .page import page_data
from .results import ExplainedSentence, Explanation

Row = TypeVar("Row")
_SHUFFLES, _MAX_SHUFFLED_SENTENCES = 20, 60
# Only this many marked sentences are moved or left out, the weakest first.
MAX_PROBED = 10
_MAX_MOVE = 15


def explain_batch(
    pipeline: Pipeline, batch: Sequence[Item], *, shuffle_test: bool = True, hidden_marks: bool = False
) -> list[Explanation]:
    explain = partial(
        explain_document, method=pipeline.model.method, shuffle_test=shuffle_test, hidden_marks=hidden_marks
    )
    return [
        or_error_row(partial(explain, lookup=_fact_lookup(pipeline, item)), assessment)
        for item, assessment in zip(batch, assess_batch(pipeline, batch), strict=True)
    ]


def or_error_row(function: Callable[[Assessment], Row], assessment: Assessment) -> Row:
    """A bug that one document sets off fails that document, and not the run."""
    [row] = isolate_errors(lambda batch: list(map(function, batch)), [assessment])
    return function(assessment.failed(reason_for(assessment.id, row))) if isinstance(row, Exception) else row


def _fact_lookup(pipeline: Pipeline, item: Item) -> FactLookup | None:
    if pipeline.database is None or pipeline.linker is None:
        return None
    # An exported graph may have been linked by other facts than those that are loaded now.
    if isinstance(item, GraphWithMeta) and item.settings.get("knowledge") != pipeline.settings.get(
        "knowledge"
    ):
        return None
    from ..db import facts

    return FactLookup(partial(facts.between, pipeline.database), pipeline.linker().index.label_of)


def explain_document(
    assessment: Assessment,
    method: Callable[[], Method],
    lookup: FactLookup | None = None,
    *,
    shuffle_test: bool = True,
    hidden_marks: bool = False,
) -> Explanation:
    """With `hidden_marks`, a sentence for which another's mark stands has a `fault` and a `note` too."""
    graph, score = assessment.graph, assessment.score
    unexplained = Explanation(
        id=assessment.id,
        status=assessment.status,
        sentences=[_row(assessment, sentence) for sentence in assessment.sentences()],
        method=assessment.method,
        reason=assessment.reason,
        signature=assessment.signature,
    )
    if graph is None or score is None:
        return unexplained
    outcomes = _shuffle_test(method().order_model, graph) if shuffle_test else None
    # Unless the model names the fault, the best position is too often the wrong one to be offered.
    misplaced = [mark.index for mark in score.marks if mark.fault == "order"][:MAX_PROBED]
    unnamed = [mark.index for mark in score.marks if mark.fault is None][:MAX_PROBED]
    odds = method().order_model.odds_of(graph) if misplaced or unnamed else None
    positions = {i: better_position(odds, len(graph), i) for i in misplaced if odds}
    intruders = {i for i in unnamed if odds and is_intruder(odds, len(graph), i)}

    shared, links = shared_entities(graph), link_evidence(graph, lookup)
    rows = [
        replace(row, entities=shared[i], facts=[fact for link in links[i] for fact in link.facts])
        for i, row in enumerate(unexplained.sentences)
    ]
    for mark in (*score.marks, *score.hidden) if hidden_marks else score.marks:
        i = mark.index
        if mark.fault:
            note = fault_note(graph, mark, positions.get(i))
        else:
            note = entity_note(graph, i, shared[i], intrudes=i in intruders, by_model=bool(score.strengths))
        rows[i] = replace(
            rows[i], fault=mark.fault, note=note, better_index=positions.get(i), related=mark.related
        )
    return replace(
        unexplained,
        score=score.value,
        weakest=score.weakest,
        shuffles=None if outcomes is None else len(outcomes),
        beaten=None if outcomes is None else outcomes.count(1),
        summary=score.reason or _summary(len(graph), score, outcomes),
        sentences=rows,
        verdict=score.verdict,
        _page_data=page_data(graph, rows, links, assessment.passage, intruders, score.marks),
    )


def _row(assessment: Assessment, sentence: Judged) -> ExplainedSentence:
    passage = assessment.passage
    return ExplainedSentence(
        id=assessment.id,
        index=sentence.position,
        text=sentence.text,
        start=sentence.start,
        end=sentence.end,
        strength=sentence.strength,
        weak=sentence.weak,
        entities={},
        facts=[],
        better_index=None,
        note=None,
        paragraph=sentence.paragraph,
        path=passage.path if passage else None,
        **(passage.place(sentence.start, sentence.end)._asdict() if passage else {}),
    )


def _shuffle_test(method: Method, graph: DocumentGraph) -> list[int]:
    """The given order against each shuffle: 1 for a win, 0 for a tie and -1 for a loss."""
    if len(graph) > _MAX_SHUFFLED_SENTENCES:
        graph = graph.reordered(range(_MAX_SHUFFLED_SENTENCES))
    # The seed is fixed, so a file's name plays no part.
    values = method.values(graph, [range(len(graph)), *shuffles(len(graph), _SHUFFLES, seeded_rng(0, ""))])
    return list(compare(values[0], values[1:]).tolist())


def _summary(size: int, score: Score, outcomes: list[int] | None) -> str:
    weak = len(score.marks)
    if not weak and score.verdict not in (None, "sound"):
        marks = "No one sentence is weak, but together they follow poorly."
    elif not weak:
        marks = (
            "No sentence is weak." if score.strengths else "Every sentence after the first has an edge back."
        )
    elif score.strengths:
        marks = f"{weak:,} of {size:,} sentences {'is' if weak == 1 else 'are'} weak."
    else:
        marks = f"{weak:,} of {size:,} sentences {'has' if weak == 1 else 'have'} no edge to an earlier one."
    if outcomes is None:
        return marks
    part = f" of the first {_MAX_SHUFFLED_SENTENCES}" if size > _MAX_SHUFFLED_SENTENCES else ""
    tried = f"{len(outcomes)} shuffle{'' if len(outcomes) == 1 else 's'}"
    tied = f", and ties with {outcomes.count(0)}" if 0 in outcomes else ""
    return f"{marks} The order{part} is better than {outcomes.count(1)} of {tried}{tied}."


def _window(size: int, index: int) -> range:
    return range(max(0, index - _MAX_MOVE - 3), min(size, index + _MAX_MOVE + 2))


def better_position(
    odds: Odds, size: int, index: int, *, min_gain: float = 6.0, min_margin: float = 3.0
) -> int | None:
    """The index at which a sentence fits clearly better, if there is one.

    The move must raise the sum of the sentences' log-odds by `min_gain`, and by `min_margin` more than any
    other does. The defaults were chosen on the dev files, so that about four offers in five are right.
    """
    window = _window(size, index)
    positions = [i for i in window if 0 < abs(i - index) <= _MAX_MOVE]
    moves = (moved(len(window), index - window.start, i - window.start) for i in positions)
    logits = odds([window, *([window[i] for i in order] for order in moves)])  # [1 + moves, window]
    gains = logits[1:].sum(1) - logits[0].sum()
    best = int(gains.argmax())
    margin = gains[best] - np.delete(gains, best).max(initial=0)
    # Taking a stray sentence out raises the score wherever it lands, so it must also be sound there.
    is_sound = logits[1 + best, positions[best] - window.start] > 2.0
    return positions[best] if gains[best] >= min_gain and margin >= min_margin and is_sound else None


def is_intruder(odds: Odds, size: int, index: int) -> bool:
    """Whether leaving a sentence out makes the next one sound, and raises its log-odds by at least 1."""
    if not 0 < index < size - 1:
        return False
    window = _window(size, index)
    at = index - window.start
    given, without = odds([window])[0][at + 1], odds([[i for i in window if i != index]])[0][at]
    return bool(without > 0 and without - given >= 1.0)
