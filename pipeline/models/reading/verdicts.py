"""From each sentence's log-odds to marks, a score and a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...graph import Document, Floats, Ints
from ..base import Mark, Score, weakest
from . import cues, scope
from .naming import Misfit
from .planting import FAULTS, KINDS

# A sound text may have one mark in this many sentences, or no long one would ever be sound.
_ALLOWANCE = 30
_FLOOR, _OTHERWISE_SOUND = 0.005, 0.75
# How many places before and after it a fault can make another sentence look wrong.
_REACH = {
    "order": 3,
    "stray": 1,
    "garbled": 1,
    "opening": 1,
    "repeat": 1,
    "gap": 1,
    "reference": 1,
    "name": 1,
}
_OWN = ("garbled", "repeat", "name")
# This many garbled sentences, if they are this share of a text, are its style and not slips.
_STYLE_COUNT, _STYLE_SHARE = 3, 0.08
# Odds below those of a mark fade fast, so that a base with a few facts missing hardly lowers a score.
_NAME_WEIGHT, _NAME_POWER = 4.0, 2


@dataclass(frozen=True)
class Thresholds:
    """`weights` multiply the odds of each kind of fault, since real texts do not have them as lessons do."""

    weights: Mapping[str, float]
    weak: float  # a strength below this is marked
    uneven: float  # a score below this is not sound
    broken: float


class Opinion(NamedTuple):
    """Of a section's sentences."""

    indices: Sequence[int]
    logits: Floats  # [sentences, 1 + kinds]
    echoes: Ints


def _odds(document: Document, opinions: Sequence[Opinion]) -> Floats:
    """[sentences, kinds]: the odds of each fault against none. They are 0 for sentences that were not read."""
    odds = np.zeros((len(document.sentences), len(KINDS)))
    for number, (indices, logits, _) in enumerate(opinions):
        shares = logits[:, 1:] - np.logaddexp.reduce(logits[:, 1:], axis=1, keepdims=True)
        odds[indices] = np.exp(shares - logits[:, :1].clip(-30))
        if number:
            # After a heading anything may follow, so long as it makes sense in itself.
            odds[indices[0]] *= np.array(KINDS) == "garbled"
    return odds


def _fault(text: str, odds: Floats, *, opens: bool) -> str:
    """The likeliest fault that this sentence, in this place, can have."""
    impossible = {"gap", "repeat", "reference"} if opens else {"opening"}
    if not cues.connective(text) and not cues.pointers(text):
        impossible.add("reference")
    return max((name for name in FAULTS if name not in impossible), key=lambda name: odds[KINDS.index(name)])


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


def _one_for_a_style(marks: Sequence[Mark], document: Document, read: int) -> tuple[Mark, ...]:
    """The model cannot tell nonsense from a terse manual, and a mark on every line helps with neither."""
    vague = [
        mark
        for mark in marks
        if mark.fault == "garbled" and not cues.is_plainly_broken(document.sentences[mark.index].text)
    ]
    if len(vague) < max(_STYLE_COUNT, _STYLE_SHARE * read):
        return tuple(marks)
    worst, others = vague[0], set(vague[1:])
    return tuple(
        replace(mark, alike=len(others)) if mark is worst else mark for mark in marks if mark not in others
    )


def combined(strengths: Floats) -> float:
    """The geometric mean: it does not grow with length, and one bad sentence pulls it down."""
    return float(np.exp(np.log(strengths.clip(_FLOOR)).mean()))


def _verdict(strengths: Floats, marks: int, limits: Thresholds) -> str:
    value = combined(strengths)
    # However bad it is, one sentence does not break a text that is sound without it.
    isolated = marks == 1 and combined(np.sort(strengths)[1:]) >= _OTHERWISE_SOUND
    if value < limits.broken and not isolated:
        return "broken"
    return "uneven" if value < limits.uneven or marks > len(strengths) // _ALLOWANCE else "sound"


def judged(
    document: Document,
    opinions: Sequence[Opinion],
    limits: Thresholds,
    misfits: Mapping[int, Misfit] | None = None,
) -> Score:
    odds = _odds(document, opinions)
    misfits, strange = misfits or {}, np.zeros(len(odds))
    strange[list(misfits)] = [_NAME_WEIGHT * misfit.odds**_NAME_POWER for misfit in misfits.values()]
    strengths = 1 / (1 + odds @ [limits.weights[kind] for kind in KINDS] + strange)
    read = [i for opinion in opinions for i in opinion.indices]
    value, all_strengths = combined(strengths[read]), tuple(strengths.tolist())
    if reason := scope.unjudgeable(document):
        return Score(value, weakest(strengths), all_strengths, reason=reason)
    echoes = {
        i: opinion.indices[k]
        for opinion in opinions
        for i, k in zip(opinion.indices, opinion.echoes, strict=True)
    }
    starts = {opinion.indices[0] for opinion in opinions}
    suspects = []
    for i in sorted((i for i in read if strengths[i] < limits.weak), key=strengths.__getitem__):
        fault = _fault(document.sentences[i].text, odds[i], opens=i in starts)
        # The base's evidence is the more exact, where it is enough for a mark or is most of what makes one.
        if i in misfits and (1 / (1 + strange[i]) < limits.weak or 2 * strange[i] * strengths[i] > 1):
            suspects.append(Mark(i, "name", name=misfits[i].key))
        else:
            suspects.append(Mark(i, fault, echoes[i] if fault == "repeat" else None))
    marks = _one_for_each_cause(suspects)
    verdict = _verdict(strengths[read], len(marks), limits)
    shown = _one_for_a_style(marks, document, len(read))
    marked = {mark.index for mark in shown}
    hidden = tuple(mark for mark in suspects if mark.index not in marked)
    return Score(value, weakest(strengths), all_strengths, shown, verdict, hidden=hidden)
