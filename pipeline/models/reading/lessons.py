"""What the model learns from: stretches of sound texts, as they are and spoilt, in all sorts of dress."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ...graph import Break, Document, Sentence
from . import altering, cues
from .planting import Draft, Line, pick_stray, plant, wrong_nouns

# How often each fault is planted. An opening comes from where a stretch starts.
_SHARES = {"stray": 26, "gap": 14, "order": 16, "repeat": 10, "garbled": 18, "reference": 16}


def stretch(document: Document, size: int, rng: Random, *, begins: bool = True) -> Draft:
    """Some sentences in a row. `begins` says that the document's first was written to open a text."""
    layout, last = document.layout(), max(0, len(document.sentences) - size)
    paragraphs = [i for i in range(last + 1) if layout[i] != Break.NONE]
    start = rng.choice([0, 0, rng.choice(paragraphs or [0]), rng.randint(0, last), rng.randint(0, last)])
    draft = Draft.of(document, start, start + size)
    leans = cues.leans_back(draft.lines[0].text)
    if start and layout[start] == Break.NONE:
        draft.lines[0] = replace(draft.lines[0], fault="opening", weight=1.0 if leans else 0.4)
    elif start or not begins:
        draft.lines[0] = replace(draft.lines[0], weight=0.0 if leans else 0.5)
    return draft


def taken(draft: Draft, order: Sequence[int], fault: str) -> Draft:
    """The sentences at these places. Each that has lost the one before it has the fault."""
    lines = [draft.lines[i] for i in order]
    if order[0]:
        sure = 1.0 if cues.leans_back(lines[0].text) else 0.4
        lines[0] = lines[0].marked("opening" if fault == "gap" else fault, sure)
    for k in range(1, len(order)):
        if (step := order[k] - order[k - 1]) != 1:
            lines[k] = lines[k].marked(fault, 0.4 if step == 2 else 1.0)
    return Draft(lines, draft.breaks[: len(lines)] if fault == "order" else [Break.NONE] * len(lines))


def ruined(draft: Draft, foreign: Sequence[Sentence], rng: Random) -> Draft:
    """A text that is wrong throughout: shuffled, looping, senseless, or a heap of strangers."""
    size, way = len(draft.lines), rng.random()
    if way < 0.7 or not foreign:
        return taken(draft, rng.sample(range(size), size), "order")
    if way < 0.78:
        start = rng.randrange(1, size)
        loop = [line.marked("repeat") for line in draft.lines[max(0, start - rng.randint(1, 2)) : start]]
        return Draft((draft.lines[:start] + loop * size)[:size], draft.breaks)
    if way < 0.87:
        strays = [Line(pick_stray(foreign, rng), None, "stray") for _ in draft.lines[1:]]
        return Draft([draft.lines[0].marked(None, 0), *strays], draft.breaks)
    return senseless(draft, foreign, rng)


def senseless(draft: Draft, foreign: Sequence[Sentence], rng: Random) -> Draft:
    """Fluent nonsense: each noun is exchanged throughout, so the text still looks well knit."""
    nouns = wrong_nouns(draft.sources(), foreign, rng)
    texts = [altering.senseless(source, nouns) for source in draft.sources()]
    lines = [
        Line(text, None, "garbled") if text else line.marked(None, 0)
        for text, line in zip(texts, draft.lines, strict=True)
    ]
    return Draft(lines, draft.breaks)


def extract(document: Document, rng: Random) -> Draft:
    """A few sentences picked out, as a poor summary picks them."""
    size = min(len(document.sentences), 14)
    order = rng.sample(range(size), min(size, rng.randint(3, 4)))
    if rng.random() < 0.3:
        return taken(Draft.of(document), order, "order")
    return taken(Draft.of(document), sorted(order), "gap")


def spoil(draft: Draft, count: int, foreign: Sequence[Sentence], rng: Random) -> Draft:
    for fault in rng.choices(list(_SHARES), list(_SHARES.values()), k=3 * count):
        if count and plant(draft, fault, foreign, rng):
            count -= 1
    return draft


def dressed(draft: Draft, rng: Random) -> Draft:
    """Sound and faulty texts alike may lose their paragraphs, their capitals or their quotation marks."""
    texts, way = [line.text for line in draft.lines], rng.random()
    if way < 0.17:
        texts = [text[: way > 0.04] + text[way > 0.04 :].lower() for text in texts]
    if rng.random() < 0.1:
        texts = [text.replace('"', "") or text for text in texts]
    lines = [replace(line, text=text) for line, text in zip(draft.lines, texts, strict=True)]
    return Draft(lines, [Break.NONE] * len(lines) if rng.random() < 0.3 else draft.breaks)


def lesson(
    document: Document, size: int, foreign: Sequence[Sentence], rng: Random, *, begins: bool = True
) -> Draft:
    way = rng.random()
    if way < 0.1:
        return dressed(spoil(extract(document, rng), rng.random() < 0.3, foreign, rng), rng)
    draft = stretch(document, size, rng, begins=begins)
    if way < 0.21:
        return dressed(ruined(draft, foreign, rng), rng)
    count = 0 if way < 0.35 else 1 + (rng.random() < size / 12) + (rng.random() < size / 30)
    return dressed(spoil(draft, count, foreign, rng), rng)
