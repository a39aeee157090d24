"""The default model's rules: what it can score, and how its logits become marks, a score and a verdict."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph import Break, Document, Floats, Sentence
from ..graph.names import word_set
from ..readers.text import count_words, ends_sentence, looks_english
from ..results import MOSTLY_SKIPPED
from . import discourse
from .base import Mark, Score, sigmoid, weakest

FAULTS = ("stray", "gap", "order", "repeat", "garbled", "reference", "opening", "contradiction", "truncated")
# A wrong connective has a head and a threshold of its own, and is reported as a `reference`.
CLASSES = (*FAULTS, "connective")
# The odds of a fault at which a sentence is marked: those of a strength of 0.2.
MARK_ODDS = 4.0
FLOOR = 0.005
# A sound text may have one mark in this many sentences, or no long one would ever be sound.
ALLOWANCE = 30
# A text is broken only if it still is without its weakest sentence in every so many.
_SLIPS = 6
# And with this many sound ones added, since a very short text is little evidence.
_PRIOR_SENTENCES = 2
# A sentence may follow badly because of its neighbour's fault, if that is one which breaks the thread.
_FOLLOWS_BADLY = {"gap", "order", "reference"}
_BREAKS_THREAD = {"stray", "gap", "order", "garbled"}
# Odds below those of a mark fade fast, so that a knowledge base with a few facts missing hardly lowers a score.
_NAME_POWER = 2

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
    odds: Mapping[str, float]  # of each class, that are enough for a mark
    uneven: float  # a score below this is not sound
    broken: float


class Prediction(NamedTuple):
    logits: Floats  # [sentences, 2 + classes]: the score's, the log-odds of being sound, and each class's
    related: Sequence[int]  # the sentence that each may repeat or contradict, or else itself

    @property
    def odds(self) -> Floats:
        """[sentences, classes]: of each fault against none."""
        classes = self.logits[:, 2:]
        shares = classes - np.logaddexp.reduce(classes, axis=1, keepdims=True)
        return np.asarray(np.exp(shares - self.logits[:, 1:2].clip(-30)))


class Misfit(NamedTuple):
    """The odds that a name does not belong, where 1 is what it takes to be marked."""

    key: str
    odds: float


def _counts(text: str) -> tuple[list[str], int, int]:
    """Its words, how many of those are function words, and its signs of code."""
    words = [word.lower() for word in _WORD.findall(text)]
    return words, sum(word in _FUNCTION_WORDS for word in words), len(_CODE.findall(text))


def is_code(sentence: Sentence) -> bool:
    """Figures count as code. Prose that only names a function or two does not."""
    words, small, signs = _counts(sentence.text)
    most = max(3, 1.5 * small) if _STOP.search(sentence.text) else max(1, 0.6 * small)
    return signs > most or sum(map(len, words)) < 0.25 * len(sentence.text)


def out_of_scope(document: Document) -> str | None:
    """Why a verdict on this document would mean nothing."""
    sentences = document.sentences
    text = " ".join(sentence.text for sentence in sentences)
    words, small, signs = _counts(text)
    code = sum(len(sentence.text) for sentence in sentences if is_code(sentence))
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


def possible(document: Document) -> NDArray[np.bool_]:
    """[sentences, classes]: the faults that each sentence can have, where it stands."""
    found = np.ones((len(document.sentences), len(CLASSES)), bool)
    firsts = {answer.start for answer in document.answers()}
    for i, (sentence, before) in enumerate(zip(document.sentences, document.layout(), strict=True)):
        ruled_out = {"gap", "repeat"} if i in firsts else {"opening"}
        leads_in = sentence.text.endswith(":") and i + 1 < len(found)
        if leads_in or (ends_sentence(sentence.text) and not discourse.UNFINISHED.search(sentence.text)):
            ruled_out.add("truncated")
        if before == Break.LABEL:
            ruled_out |= {"gap", "order", "reference", "opening", "connective"}
        found[i] = [name not in ruled_out and not is_code(sentence) for name in CLASSES]
    return found


def mean_strength(strengths: Floats, words: Floats) -> float:
    """A power mean of the log losses. A geometric mean agrees less with people: the weakest sentence rules it."""
    return float(np.exp(-(np.average(np.sqrt(-np.log(strengths.clip(FLOOR))), weights=words) ** 2)))


def without_slips(strengths: Floats) -> float:
    """The geometric mean of the strengths, once the weakest few are left out."""
    kept = np.sort(strengths)[min(len(strengths) - 1, math.ceil(len(strengths) / _SLIPS)) :]
    return float(np.exp(np.log(kept.clip(FLOOR)).sum() / (len(kept) + _PRIOR_SENTENCES)))


def name_odds(sentences: int, misfits: Mapping[int, Misfit]) -> Floats:
    found = np.zeros(sentences)
    found[list(misfits)] = [MARK_ODDS * misfit.odds**_NAME_POWER for misfit in misfits.values()]
    return found


def explained(suspects: Sequence[Mark]) -> list[Mark]:
    """Of these, which come weakest first, the ones that a weaker neighbour's fault accounts for."""
    causes, found = set[int](), []
    for mark in suspects:
        if mark.fault in _FOLLOWS_BADLY and causes & {mark.index - 1, mark.index + 1}:
            found.append(mark)
        elif mark.fault in _BREAKS_THREAD:
            causes.add(mark.index)
    return found


def _mark(index: int, odds: Floats, related: int) -> Mark:
    name = CLASSES[int(odds.argmax())]
    if name == "connective":
        return Mark(index, "reference", connective=True)
    return Mark(index, name, related if name in ("repeat", "contradiction") and related != index else None)


def decode(
    document: Document,
    prediction: Prediction,
    thresholds: Thresholds,
    misfits: Mapping[int, Misfit],
    strictness: float = 1.0,
) -> Score:
    """The risk is the sum of each fault's odds over its threshold, and 1 is enough for a mark.

    1 / strength = 1 + exp(-the score's logit) + 4 min(risk, 1)². Past a mark, the odds say little of how bad it is.
    """
    odds, size = prediction.odds * possible(document), len(document.sentences)
    risk = odds @ [1 / thresholds.odds[name] for name in CLASSES]
    faults, names = MARK_ODDS * risk, name_odds(size, misfits)
    is_marked = faults + names > (1 + MARK_ODDS) / strictness - 1
    against = np.exp(-prediction.logits[:, 0].clip(-30)) + MARK_ODDS * risk.clip(max=1) ** 2 + names
    # A line that looks like a heading is one, unless it is likelier than not to have a fault.
    is_heading = (np.array(document.layout()) == Break.LABEL) & ~is_marked & (odds.sum(1) < 1)
    is_judged = ~is_heading & ~np.array([is_code(sentence) for sentence in document.sentences])
    strengths = np.where(is_judged, 1 / (1 + against), 1.0)
    judged = strengths[is_judged] if is_judged.any() else sigmoid(prediction.logits[:, 0])
    words = np.array([len(sentence.tokens) for sentence in document.sentences], float).clip(1)
    score = Score(
        mean_strength(judged, words[is_judged] if is_judged.any() else words),
        weakest(strengths),
        tuple(strengths.tolist()),
        unjudged=int((~is_judged).sum()),
    )
    if reason := out_of_scope(document) or _mostly_unjudged(document, is_judged):
        return replace(score, reason=reason)
    suspects = [
        Mark(i, "name", name=misfits[i].key)
        if names[i] > faults[i]
        else _mark(i, odds[i], prediction.related[i])
        for i in sorted(np.flatnonzero(is_marked & is_judged).tolist(), key=strengths.__getitem__)
    ]
    hidden = explained(suspects)
    marks = tuple(mark for mark in suspects if mark not in hidden)
    score = replace(score, marks=marks, hidden=tuple(hidden))
    if sum(document.skipped) > sum(count_words(sentence.text) for sentence in document.sentences):
        return replace(score, reason=MOSTLY_SKIPPED)
    is_uneven = score.value < thresholds.uneven or len(marks) > len(judged) // ALLOWANCE
    # Terse writing has low strengths, which one slip must not turn into a broken text.
    is_broken = len(suspects) > 1 and without_slips(judged) < thresholds.broken
    verdict = "broken" if is_broken else "uneven" if is_uneven else "sound"
    return replace(score, verdict=verdict)


def _mostly_unjudged(document: Document, is_judged: NDArray[np.bool_]) -> str | None:
    sizes = np.array([len(sentence.text) for sentence in document.sentences])
    if 2 * sizes[is_judged].sum() < sizes.sum():
        return "No verdict: it is mostly headings, code or figures, and the model judges prose."
    return None
