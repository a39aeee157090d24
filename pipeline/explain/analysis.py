"""From an assessment to an explanation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..models.base import Mark, Method
from ..scoring.assessment import Assessment, Judged
from . import advice, evidence, trials, wording
from .drawing import drawing
from .results import ExplainedSentence, Explanation

# Only this many sentences are moved or left out, the weakest first.
_MOST_TRIED = 10


def tried(marks: Sequence[Mark], fault: str | None) -> list[int]:
    return [mark.index for mark in marks if mark.fault == fault][:_MOST_TRIED]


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
        fault=sentence.fault,
        paragraph=sentence.paragraph,
        path=passage.path if passage else None,
        **(passage.place(sentence.start, sentence.end)._asdict() if passage else {}),
    )


def explained(
    assessment: Assessment,
    method: Callable[[], Method],
    find: evidence.FactFinder | None = None,
    *,
    shuffling: bool = True,
    unfolding: bool = False,
) -> Explanation:
    """With `unfolding`, a sentence whose mark is hidden has its `fault` and `note`, though it is not `weak`."""
    graph, score = assessment.graph, assessment.score
    bare = Explanation(
        id=assessment.id,
        status=assessment.status,
        sentences=[_row(assessment, sentence) for sentence in assessment.sentences()],
        method=assessment.method,
        reason=assessment.reason,
        signature=assessment.signature,
    )
    if graph is None or score is None:
        return bare
    by_model, quick = score.strengths is not None, method().quick
    trial = trials.shuffled(quick, graph) if shuffling else None
    # Unless the model names the fault, the best place is too often the wrong one to be offered.
    places = trials.places(quick, graph, tried(score.marks, "order"))
    intruders = trials.intruders(quick, graph, tried(score.marks, None))
    shared, bridges = evidence.shared_entities(graph), evidence.bridges(graph, find)
    marks = [replace(mark, alike=0) for mark in (*score.marks, *score.hidden)] if unfolding else score.marks
    faults = {mark.index: mark.fault for mark in marks}
    notes = {
        mark.index: advice.note(graph, mark, places.get(mark.index))
        if mark.fault
        else wording.note(
            graph, mark.index, shared[mark.index], intrudes=mark.index in intruders, by_model=by_model
        )
        for mark in marks
    }
    sentences = [
        replace(
            row,
            entities=shared[i],
            facts=[fact for bridge in bridges[i] for fact in bridge.facts],
            better_index=places.get(i),
            note=notes.get(i),
            fault=faults.get(i),
        )
        for i, row in enumerate(bare.sentences)
    ]
    return replace(
        bare,
        score=score.value,
        weakest=score.weakest,
        shuffles=trial.shuffles if trial else None,
        beaten=trial.beaten if trial else None,
        summary=score.reason
        or wording.summary(len(graph), len(score.marks), trial, by_model=by_model, verdict=score.verdict),
        sentences=sentences,
        verdict=score.verdict,
        _drawing=drawing(graph, sentences, bridges, assessment.passage, intruders, score.marks),
    )
