"""How its logits become a score, marks and a verdict."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...graph import Break, Document, Floats, Ints
from ...readers.text import ends_sentence
from .. import discourse
from ..base import Mark, Score, weakest
from ..verdicts import ALLOWANCE, FLOOR, Misfit, is_code, name_odds, out_of_scope

_FAULTS = ("stray", "gap", "order", "repeat", "garbled", "reference", "opening")
# `drift` lowers a strength, and is never the name of a mark.
CLASSES = (*_FAULTS, "drift")
_OTHERWISE_SOUND = 0.75
# How many places away a misplaced sentence can make another look wrong. Any other fault reaches 1.
_ORDER_REACH = 3
# These lie in the sentence itself, so no neighbour explains them.
_OWN = ("garbled", "repeat", "name")


class Thresholds(NamedTuple):
    weights: Mapping[str, float]  # on each class's odds
    weak: float  # a strength below this is marked
    uneven: float
    broken: float


class SectionLogits(NamedTuple):
    indices: Sequence[int]
    logits: Floats  # [sentences, 1 + classes]
    most_similar: Ints  # [sentences]: the earlier one that each may repeat


def geometric_mean(strengths: Floats) -> float:
    return float(np.exp(np.log(strengths.clip(FLOOR)).mean()))


def split_sections(document: Document) -> list[list[int]]:
    """The sentences that are encoded together. A heading may change the subject, so it starts afresh."""
    found: list[list[int]] = [[]]
    for i, (sentence, before) in enumerate(zip(document.sentences, document.layout(), strict=True)):
        skipped = before == Break.LABEL or is_code(sentence)
        # It was trained without the list items that are no sentences.
        is_fragment = before == Break.ITEM and not ends_sentence(sentence.text)
        if (skipped and not is_fragment) or before == Break.SECTION:
            found.append([])
        if not skipped and not is_fragment:
            found[-1].append(i)
    if sum(map(len, found)) < 2:
        return [list(range(len(document.sentences)))]
    return [section for section in found if section]


def _odds(document: Document, predictions: Sequence[SectionLogits]) -> Floats:
    """[sentences, classes]: the odds of each fault against none. They are 0 for sentences that were not scored."""
    odds = np.zeros((len(document.sentences), len(CLASSES)))
    for number, (indices, logits, _) in enumerate(predictions):
        shares = logits[:, 1:] - np.logaddexp.reduce(logits[:, 1:], axis=1, keepdims=True)
        odds[indices] = np.exp(shares - logits[:, :1].clip(-30))
        if number:
            # After a heading anything may follow, so long as it makes sense in itself.
            odds[indices[0]] *= np.array(CLASSES) == "garbled"
    return odds


def _fault(text: str, odds: Floats, *, opens: bool) -> str:
    """The likeliest fault that this sentence, in this place, can have."""
    impossible = {"gap", "repeat", "reference"} if opens else {"opening"}
    if not discourse.connective(text) and not discourse.anaphors(text):
        impossible.add("reference")
    return max(
        (name for name in _FAULTS if name not in impossible), key=lambda name: odds[CLASSES.index(name)]
    )


def _one_per_cause(suspects: Sequence[Mark]) -> list[Mark]:
    """A weaker neighbour explains a sentence that merely follows badly. A loop is marked where it starts."""
    repeats = {mark.index for mark in suspects if mark.fault == "repeat"}
    kept: dict[int, Mark] = {}
    for mark in suspects:
        if mark.fault in _OWN:
            explained = mark.fault == "repeat" and mark.index - 1 in repeats
        else:
            near = range(mark.index - _ORDER_REACH, mark.index + _ORDER_REACH + 1)
            explained = any(
                abs(i - mark.index) <= 1 or (kept[i].fault == "order" and mark.fault != "stray")
                for i in near
                if i in kept
            )
        if not explained:
            kept[mark.index] = mark
    return list(kept.values())


def _verdict(strengths: Floats, marks: int, thresholds: Thresholds) -> str:
    value = geometric_mean(strengths)
    # However bad it is, one sentence does not break a text that is sound without it.
    isolated = marks == 1 and geometric_mean(np.sort(strengths)[1:]) >= _OTHERWISE_SOUND
    if value < thresholds.broken and not isolated:
        return "broken"
    return "uneven" if value < thresholds.uneven or marks > len(strengths) // ALLOWANCE else "sound"


def decode(
    document: Document,
    predictions: Sequence[SectionLogits],
    thresholds: Thresholds,
    misfits: Mapping[int, Misfit],
) -> Score:
    odds = _odds(document, predictions)
    names = name_odds(len(odds), misfits)
    strengths = 1 / (1 + odds @ [thresholds.weights[kind] for kind in CLASSES] + names)
    scored = [i for section in predictions for i in section.indices]
    value, all_strengths = geometric_mean(strengths[scored]), tuple(strengths.tolist())
    unjudged = len(odds) - len(scored)
    if reason := out_of_scope(document):
        return Score(value, weakest(strengths), all_strengths, reason=reason, unjudged=unjudged)
    most_similar = {
        i: section.indices[k]
        for section in predictions
        for i, k in zip(section.indices, section.most_similar, strict=True)
    }
    starts = {section.indices[0] for section in predictions}
    suspects = []
    for i in sorted((i for i in scored if strengths[i] < thresholds.weak), key=strengths.__getitem__):
        fault = _fault(document.sentences[i].text, odds[i], opens=i in starts)
        # A wrong name is the more exact fault, where it is enough for a mark or is most of what makes one.
        if i in misfits and (1 / (1 + names[i]) < thresholds.weak or 2 * names[i] * strengths[i] > 1):
            suspects.append(Mark(i, "name", name=misfits[i].key))
        else:
            suspects.append(Mark(i, fault, most_similar[i] if fault == "repeat" else None))
    marks = tuple(_one_per_cause(suspects))
    hidden = tuple(mark for mark in suspects if mark not in marks)
    verdict = _verdict(strengths[scored], len(marks), thresholds)
    return Score(value, weakest(strengths), all_strengths, marks, verdict, hidden=hidden, unjudged=unjudged)
