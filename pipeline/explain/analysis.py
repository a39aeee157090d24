"""From a graph and its score to an explanation."""

import numpy as np

from ..graph import DocumentGraph
from ..scorers.base import Score, Scorer, incoming_weight
from . import evidence, trials, wording
from .drawing import drawing
from .results import ExplainedSentence, Explanation

# Strengths are calibrated probabilities: below this, the model puts the odds of a fault at over 3 to 1.
WEAK = 0.25
# Other places are tried only for this many sentences, the weakest first.
MOST_REMEDIES = 10


def _weak(graph: DocumentGraph, score: Score) -> list[int]:
    """The weak sentences, the weakest first. Without strengths, those with no edge from an earlier one."""
    if score.strengths is None:
        return [int(i) + 1 for i in np.flatnonzero(incoming_weight(graph)[1:] == 0)]
    return [int(i) for i in np.argsort(score.strengths, kind="stable") if score.strengths[i] < WEAK]


def explained(
    graph: DocumentGraph,
    scorer: Scorer,
    score: Score,
    lookup: evidence.Lookup | None,
    *,
    method: str,
    signature: str,
) -> Explanation:
    by_model = score.strengths is not None
    weak = _weak(graph, score)
    trial = trials.shuffled(scorer, graph)
    remedies = trials.remedies(scorer, graph, weak[:MOST_REMEDIES])
    shared, bridges = evidence.shared_entities(graph), evidence.bridges(graph, lookup)
    notes = {i: wording.note(graph, i, shared[i], remedies.get(i), by_model=by_model) for i in weak}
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
            better_index=remedies[i].place if i in remedies else None,
            note=notes.get(i),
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
        summary=wording.summary(len(graph), len(weak), trial, by_model=by_model),
        sentences=sentences,
        method=method,
        signature=signature,
        _drawing=drawing(graph, sentences, bridges),
    )
