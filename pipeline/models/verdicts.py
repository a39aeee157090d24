"""The default model's rules: what it can score, and how its logits become marks, a score and a verdict."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..graph import Break, Document, Floats, Ints, Sentence
from ..graph.names import word_set
from ..readers.text import looks_english
from . import discourse
from .base import Mark, Score, weakest

FAULTS = ("stray", "gap", "order", "repeat", "garbled", "reference", "opening")
# A continuation by a small language model. It lowers a strength, and is never the name of a mark.
DRIFT = "drift"
CLASSES = (*FAULTS, DRIFT)

# A sound text may have one mark in this many sentences, or no long one would ever be sound.
_ALLOWANCE = 30
_FLOOR, _OTHERWISE_SOUND = 0.005, 0.75
# How many places away a misplaced sentence can make another look wrong. Any other fault reaches 1.
_ORDER_REACH = 3
# These lie in the sentence itself, so no neighbour explains them.
_OWN = ("garbled", "repeat", "name")
# This many garbled sentences, if they are this share of a text, are its style and not slips.
_STYLE_COUNT, _STYLE_SHARE = 3, 0.08
# Odds below those of a mark fade fast, so that a knowledge base with a few facts missing hardly lowers a score.
_NAME_WEIGHT, _NAME_POWER = 4.0, 2

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"[{}=<>|\\_^~*#]|\w[(\[]|[)\]][;:]|\w\.[a-z]\w+|\(\)|;$| --?[a-z]")
_STOP = re.compile(r"[.!?][\"')\]]*$")
_FUNCTION_WORDS = word_set(
    "a an the of to in on at by for with from and or but not no is are was were be been has have had do does "
    "did will would can could may must it its he she they we you i me my his her their our your him them us "
    "this that these those there here then than as if so when while which who what how why up down out off "
    "back away over into until after before about all each some more very too again now"
)


@dataclass(frozen=True)
class Thresholds:
    weights: Mapping[str, float]  # on each class's odds: real texts have other priors than the training data
    weak: float  # a strength below this is marked
    uneven: float  # a score below this is not sound
    broken: float


class SectionLogits(NamedTuple):
    indices: Sequence[int]
    logits: Floats  # [sentences, 1 + classes]
    most_similar: Ints  # [sentences]: the earlier one that each may repeat


class Misfit(NamedTuple):
    """The odds that a name does not belong, where 1 is what it takes to be marked."""

    key: str
    odds: float


def _counts(text: str) -> tuple[list[str], int, int]:
    """Its words, how many of those are function words, and its signs of code."""
    words = [word.lower() for word in _WORD.findall(text)]
    return words, sum(word in _FUNCTION_WORDS for word in words), len(_CODE.findall(text))


def _is_code(sentence: Sentence) -> bool:
    """Figures count as code. Prose that only names a function or two does not."""
    words, small, signs = _counts(sentence.text)
    most = max(3, 1.5 * small) if _STOP.search(sentence.text) else max(1, 0.6 * small)
    return signs > most or sum(map(len, words)) < 0.25 * len(sentence.text)


def _out_of_scope(document: Document) -> str | None:
    """Why a verdict on this document would mean nothing."""
    sentences = document.sentences
    text = " ".join(sentence.text for sentence in sentences)
    words, small, signs = _counts(text)
    code = sum(len(sentence.text) for sentence in sentences if _is_code(sentence))
    if signs > max(10, small) or 2 * code > len(text):
        return "No verdict: it is mostly code or figures, and the model judges prose."
    if not looks_english(text):
        return "No verdict: it does not look like English, which is all that the model reads."
    nouns, stops = sum(len(s.mentions) for s in sentences), sum(bool(_STOP.search(s.text)) for s in sentences)
    # A few terse sentences can do without function words, so long as they are sentences.
    terse = (
        2 * len(sentences) <= len(words) < 30 and 2 * stops >= len(sentences) and nouns <= 0.6 * len(words)
    )
    if small < 0.08 * len(words) and not terse:
        return "No verdict: it looks like a list of words, and the model judges English sentences."
    return None


def split_sections(document: Document) -> list[list[int]]:
    """The sentences that are encoded together. A heading may change the subject, so it starts afresh."""
    found: list[list[int]] = [[]]
    for i, (sentence, before) in enumerate(zip(document.sentences, document.layout(), strict=True)):
        skipped = before == Break.LABEL or _is_code(sentence)
        if skipped or before == Break.SECTION:
            found.append([])
        if not skipped:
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
        (name for name in FAULTS if name not in impossible), key=lambda name: odds[CLASSES.index(name)]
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


def _group_garbled(marks: Sequence[Mark], document: Document, scored: int) -> tuple[Mark, ...]:
    """The model cannot tell nonsense from a terse manual, and a mark on every line helps with neither."""
    vague = [
        mark
        for mark in marks
        if mark.fault == "garbled" and not discourse.is_disfluent(document.sentences[mark.index].text)
    ]
    if len(vague) < max(_STYLE_COUNT, _STYLE_SHARE * scored):
        return tuple(marks)
    worst, others = vague[0], set(vague[1:])
    return tuple(
        replace(mark, alike=len(others)) if mark is worst else mark for mark in marks if mark not in others
    )


def _geometric_mean(strengths: Floats) -> float:
    """It does not grow with length, and one bad sentence pulls it down."""
    return float(np.exp(np.log(strengths.clip(_FLOOR)).mean()))


def _verdict(strengths: Floats, marks: int, thresholds: Thresholds) -> str:
    value = _geometric_mean(strengths)
    # However bad it is, one sentence does not break a text that is sound without it.
    isolated = marks == 1 and _geometric_mean(np.sort(strengths)[1:]) >= _OTHERWISE_SOUND
    if value < thresholds.broken and not isolated:
        return "broken"
    return "uneven" if value < thresholds.uneven or marks > len(strengths) // _ALLOWANCE else "sound"


def decode(
    document: Document,
    predictions: Sequence[SectionLogits],
    thresholds: Thresholds,
    misfits: Mapping[int, Misfit] | None = None,
) -> Score:
    odds = _odds(document, predictions)
    misfits, name_odds = misfits or {}, np.zeros(len(odds))
    name_odds[list(misfits)] = [_NAME_WEIGHT * misfit.odds**_NAME_POWER for misfit in misfits.values()]
    strengths = 1 / (1 + odds @ [thresholds.weights[kind] for kind in CLASSES] + name_odds)
    scored = [i for section in predictions for i in section.indices]
    value, all_strengths = _geometric_mean(strengths[scored]), tuple(strengths.tolist())
    if reason := _out_of_scope(document):
        return Score(value, weakest(strengths), all_strengths, reason=reason)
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
        if i in misfits and (1 / (1 + name_odds[i]) < thresholds.weak or 2 * name_odds[i] * strengths[i] > 1):
            suspects.append(Mark(i, "name", name=misfits[i].key))
        else:
            suspects.append(Mark(i, fault, most_similar[i] if fault == "repeat" else None))
    marks = _one_per_cause(suspects)
    verdict = _verdict(strengths[scored], len(marks), thresholds)
    shown = _group_garbled(marks, document, len(scored))
    marked = {mark.index for mark in shown}
    hidden = tuple(mark for mark in suspects if mark.index not in marked)
    return Score(value, weakest(strengths), all_strengths, shown, verdict, hidden=hidden)
