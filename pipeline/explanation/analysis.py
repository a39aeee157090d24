"""From a graph and its score to an explanation."""

from ..graph import DocumentGraph
from ..methods.base import Method, Score
from . import advice, evidence, trials, wording
from .drawing import drawing
from .results import ExplainedSentence, Explanation

# Other places are tried only for this many sentences, the weakest first.
MOST_REMEDIES = 10


def explained(
    graph: DocumentGraph,
    scorer: Method,
    score: Score,
    lookup: evidence.Lookup | None,
    *,
    method: str,
    signature: str,
) -> Explanation:
    by_model = score.strengths is not None
    trial = trials.shuffled(scorer.quick, graph)
    movable = [mark.index for mark in score.marks if mark.fault in (None, "order")]
    remedies = trials.remedies(scorer.quick, graph, movable[:MOST_REMEDIES])
    places = {i: remedy.place for i, remedy in remedies.items()}
    shared, bridges = evidence.shared_entities(graph), evidence.bridges(graph, lookup)
    notes = {
        own.index: advice.note(graph, own, places.get(own.index))
        if own.fault
        else wording.note(graph, own.index, shared[own.index], remedies.get(own.index), by_model=by_model)
        for own in score.marks
    }
    faults, paragraphs = {mark.index: mark.fault for mark in score.marks}, graph.document.paragraphs()
    sentences = [
        ExplainedSentence(
            id=graph.document.id,
            index=i,
            text=sentence.text,
            start=sentence.start,
            end=sentence.end,
            strength=score.strengths[i] if score.strengths else None,
            weak=i in notes,
            entities=shared[i],
            facts=[fact for bridge in bridges[i] for fact in bridge.facts],
            better_index=places.get(i),
            note=notes.get(i),
            fault=faults.get(i),
            paragraph=paragraphs[i],
        )
        for i, sentence in enumerate(graph.sentences)
    ]
    return Explanation(
        id=graph.document.id,
        status="ok",
        score=score.value,
        weakest=score.weakest,
        shuffles=trial.shuffles,
        beaten=trial.beaten,
        summary=score.reason
        or wording.summary(len(graph), len(notes), trial, by_model=by_model, verdict=score.verdict),
        sentences=sentences,
        method=method,
        reason=score.reason,
        signature=signature,
        verdict=score.verdict,
        _drawing=drawing(graph, sentences, bridges),
    )
