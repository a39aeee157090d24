"""From each sentence's log-odds to marks, a score and a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...graph import Document, Floats, Ints
from ..base import Mark, Score, sigmoid, weakest
from . import cues, scope
from .planting import FAULTS, KINDS

# A sound text may have one mark in this many sentences, or no long one would ever be sound.
_ALLOWANCE = 30
# How many places before and after it a fault can make another sentence look wrong.
_REACH = {"order": 3, "stray": 1, "garbled": 1, "opening": 1, "repeat": 1, "gap": 1, "reference": 1}
_OWN = ("garbled", "repeat")


@dataclass(frozen=True)
class Thresholds:
    """`shift` takes log-odds from training, where a third of all sentences are faulty, to real texts."""

    shift: float
    weak: float  # a strength below this is marked
    uneven: float  # a score below this is not sound
    broken: float


class Opinion(NamedTuple):
    """Of a section's sentences."""

    indices: Sequence[int]
    logits: Floats  # [sentences, 1 + kinds]
    echoes: Ints


def _blame(document: Document, opinions: Sequence[Opinion], shift: float) -> Floats:
    """[sentences, kinds]: the probability of each fault. It is 0 for sentences that were not read."""
    blame = np.zeros((len(document.sentences), len(KINDS)))
    for number, (indices, logits, _) in enumerate(opinions):
        blame[indices] = sigmoid(-logits[:, :1] - shift) * softmax(logits[:, 1:], axis=1)
        if number:
            # After a heading anything may follow, so long as it makes sense in itself.
            blame[indices[0]] *= np.array(KINDS) == "garbled"
    return blame


def _fault(text: str, blame: Floats, *, opens: bool) -> str:
    """The likeliest fault that this sentence, in this place, can have."""
    impossible = {"gap", "repeat", "reference"} if opens else {"opening"}
    if not cues.connective(text) and not cues.pointers(text):
        impossible.add("reference")
    return max((own for own in FAULTS if own not in impossible), key=lambda own: blame[KINDS.index(own)])


def _one_for_each_cause(suspects: Sequence[Mark]) -> list[Mark]:
    """A weaker neighbour explains a sentence that merely follows badly. A loop is marked where it starts."""
    repeats = {mark.index for mark in suspects if mark.fault == "repeat"}
    kept: dict[int, Mark] = {}
    for mark in suspects:
        near = (kept[i] for i in range(mark.index - 3, mark.index + 4) if i in kept)
        if mark.fault in _OWN:
            explained = mark.fault == "repeat" and mark.index - 1 in repeats
        else:
            explained = any(
                abs(other.index - mark.index) <= (_REACH[other.fault or ""] if mark.fault != "stray" else 1)
                for other in near
            )
        if not explained:
            kept[mark.index] = mark
    return list(kept.values())


def combined(strengths: Floats) -> float:
    """The geometric mean: it does not grow with length, and one bad sentence pulls it down."""
    return float(np.exp(np.log(strengths.clip(0.001)).mean()))


def _verdict(value: float, marks: int, size: int, limits: Thresholds) -> str:
    if value < limits.broken:
        return "broken"
    return "uneven" if value < limits.uneven or marks > size // _ALLOWANCE else "sound"


def judged(document: Document, opinions: Sequence[Opinion], limits: Thresholds) -> Score:
    blame = _blame(document, opinions, limits.shift)
    strengths = (1 - blame.sum(1)).clip(0)
    read = [i for opinion in opinions for i in opinion.indices]
    value, all_strengths = combined(strengths[read]), tuple(strengths.tolist())
    if reason := scope.unjudgeable(document):
        return Score(value, weakest(strengths), all_strengths, reason=reason)
    echoes = {i: own.indices[k] for own in opinions for i, k in zip(own.indices, own.echoes, strict=True)}
    starts = {opinion.indices[0] for opinion in opinions}
    suspects = []
    for i in sorted((i for i in read if strengths[i] < limits.weak), key=strengths.__getitem__):
        fault = _fault(document.sentences[i].text, blame[i], opens=i in starts)
        suspects.append(Mark(i, fault, echoes[i] if fault == "repeat" else None))
    marks = tuple(_one_for_each_cause(suspects))
    return Score(
        value, weakest(strengths), all_strengths, marks, _verdict(value, len(marks), len(read), limits)
    )
