"""Faults planted in sound texts, for a model to learn from and to be tested on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from ...graph import Break, Document, Sentence
from . import altering, cues

FAULTS = ("stray", "gap", "order", "repeat", "garbled", "reference", "opening")
# Text that a small language model ran on with. It lowers a strength, and is never the name of a mark.
DRIFT = "drift"
KINDS = (*FAULTS, DRIFT)


@dataclass(frozen=True)
class Line:
    """A sentence with its fault, if it has one. `weight` says how sure that is, and 0 that it is unknown."""

    text: str
    source: Sentence | None = None  # While it is as it was written.
    fault: str | None = None
    weight: float = 1.0

    def marked(self, fault: str | None, weight: float = 1.0) -> "Line":
        return Line(self.text, None, fault, weight)


@dataclass
class Draft:
    """A text being spoilt. Breaks belong to places and not to sentences, so they give no fault away."""

    lines: list[Line]
    breaks: list[Break]

    @classmethod
    def of(cls, document: Document, start: int = 0, end: int | None = None) -> "Draft":
        lines = [Line(sentence.text, sentence) for sentence in document.sentences[start:end]]
        return cls(lines, list(document.layout()[start:end]))

    def copy(self) -> "Draft":
        return Draft(list(self.lines), list(self.breaks))

    def insert(self, at: int, line: Line) -> None:
        self.lines.insert(at, line)
        self.breaks.insert(at, Break.NONE)

    def whole(self, start: int, end: int) -> list[Sentence]:
        """These sentences, or none if any is missing, is a label or has been touched."""
        stretch = zip(self.lines[start:end], self.breaks[start:end], strict=True)
        found = [line.source for line, kind in stretch if line.source and kind != Break.LABEL]
        return found if start >= 0 and len(found) == end - start else []

    def sources(self, end: int | None = None) -> list[Sentence]:
        return [line.source for line in self.lines[:end] if line.source]


def pick_stray(foreign: Sequence[Sentence], rng: Random) -> str:
    """A sentence that neither its brevity nor an open quotation would give away."""
    tried = [rng.choice(foreign) for _ in range(8)]
    return next((s for s in tried if len(s.tokens) > 5 and s.text.count('"') % 2 == 0), tried[0]).text


def _stray(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    if not foreign or not draft.whole(at - 1, min(at + 1, len(draft.lines))):
        return False
    draft.insert(at, Line(pick_stray(foreign, rng), None, "stray"))
    if at + 1 < len(draft.lines) and draft.breaks[at + 1] == Break.PARAGRAPH:
        # It closes a paragraph, opens the next, or stands between them.
        both = [Break.NONE, Break.PARAGRAPH]
        draft.breaks[at : at + 2] = rng.choice([both, both, both[::-1], both[::-1], both[1:] * 2])
    return True


def _gap(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    lost = rng.randint(2, 4)
    if (
        not draft.whole(at - 1, at + lost + 1)
        or len(draft.lines) - lost < 3
        or draft.breaks[at] != Break.NONE
    ):
        return False
    del draft.lines[at : at + lost], draft.breaks[at + 1 : at + lost + 1]
    draft.lines[at] = draft.lines[at].marked("gap")
    return True


def _order(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    """A sentence comes too early or too late. Those around it may look as wrong as it does."""
    end = at + rng.choice([2, 2, 3, 4])
    if not draft.whole(at, end) or (at and not draft.whole(at - 1, at)):
        return False
    moved = draft.lines[at:end]
    if len(moved) == 2 or rng.random() < 0.5:
        moved = [moved[-1].marked("order"), moved[0].marked("order", 0.5), *moved[1:-1]]
    else:
        moved = [moved[1].marked("order", 0.5), *moved[2:], moved[0].marked("order")]
    draft.lines[at:end] = moved
    if draft.whole(end, end + 1):
        draft.lines[end] = draft.lines[end].marked(None, 0)
    return True


def _repeat(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    if not draft.whole(at - 1, at):
        return False
    said, way = rng.choice(draft.sources(at)[-4:]), rng.random()
    if way < 0.25:
        text = altering.merged(said, rng.choice(draft.sources()), rng)
    else:
        text = said.text if way < 0.4 and len(said.tokens) > 5 else altering.reworded(said, rng)
    if text:
        draft.insert(at, Line(text, None, "repeat"))
    return bool(text)


def _garbled(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    window = draft.whole(at, at + 1)
    if not window:
        return False
    if foreign and rng.random() < 0.12:
        text = altering.senseless(window[0], wrong_nouns(window, foreign, rng))
    else:
        others = [other for other in draft.sources() if other is not window[0]]
        text = altering.garbled(window[0], rng.choice(others or window), rng)
    if text:
        draft.lines[at] = Line(text, None, "garbled")
    return bool(text)


def _reference(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    window = draft.whole(at - 1, at + 1)
    text = altering.dangling(window[1], draft.sources(at), rng) if window else None
    if text:
        draft.lines[at] = Line(text, None, "reference")
    return bool(text)


def _opening(draft: Draft, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    fits = 0 < at < len(draft.lines) - 2 and draft.whole(0, at + 1) and draft.breaks[at] == Break.NONE
    if not fits or not cues.leans_back(draft.lines[at].text):
        return False
    del draft.lines[:at], draft.breaks[1 : at + 1]
    draft.lines[0] = draft.lines[0].marked("opening")
    return True


_PLANTERS: dict[str, Callable[[Draft, int, Sequence[Sentence], Random], bool]] = dict(
    zip(FAULTS, (_stray, _gap, _order, _repeat, _garbled, _reference, _opening), strict=True)
)


def wrong_nouns(sentences: Sequence[Sentence], foreign: Sequence[Sentence], rng: Random) -> dict[str, str]:
    """For each common noun, one from elsewhere that is as singular or plural."""

    def nouns(found: Sequence[Sentence]) -> list[str]:
        return [word for s in found for m in s.mentions if (word := s.text[m.start : m.end]).islower()]

    stock = nouns([rng.choice(foreign) for _ in range(30)])
    alike = {plural: [word for word in stock if word.endswith("s") == plural] for plural in (False, True)}
    return {word: rng.choice(options) for word in nouns(sentences) if (options := alike[word.endswith("s")])}


def plant(draft: Draft, fault: str, foreign: Sequence[Sentence], rng: Random) -> bool:
    """Put one fault in at a random place, if there is one for it. `foreign` are other texts' sentences."""
    places = range(len(draft.lines) + 1)
    return any(_PLANTERS[fault](draft, at, foreign, rng) for at in rng.sample(places, len(places)))
