"""Training examples from sound texts: spans, corruptions of them, and augmentation."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..graph import Break, Document, Sentence
from ..models import discourse
from .corruptions import Example, Line, corrupt, loop, pick_stray, select, swap_nouns, wrong_nouns

# How often each fault is drawn. An opening comes from where a span starts.
_FAULT_WEIGHTS = {
    "stray": 30,
    "gap": 8,
    "order": 10,
    "repeat": 10,
    "garbled": 14,
    "reference": 10,
    "contradiction": 6,
    "truncated": 12,
}


def sample_span(document: Document, size: int, rng: Random, *, begins: bool = True) -> Example:
    """Some sentences in a row. `begins` says that the document's first was written to open a text."""
    layout, last = document.layout(), max(0, len(document.sentences) - size)
    paragraphs = [i for i in range(last + 1) if layout[i] != Break.NONE]
    start = rng.choice([0, 0, rng.choice(paragraphs or [0]), rng.randint(0, last), rng.randint(0, last)])
    example = Example.of(document, start, start + size)
    refers_back = discourse.refers_back(example.lines[0].text)
    if start and layout[start] == Break.NONE:
        example.lines[0] = replace(example.lines[0], fault="opening", weight=1.0 if refers_back else 0.4)
    elif start or not begins:
        example.lines[0] = replace(example.lines[0], weight=0.0 if refers_back else 0.5)
    return example


def corrupt_throughout(example: Example, foreign: Sequence[Sentence], rng: Random) -> Example:
    """A text that is wrong throughout: shuffled, looping, nonsense, or nothing but strays."""
    size, way = len(example.lines), rng.random()
    if way < 0.7 or not foreign:
        return select(example, rng.sample(range(size), size), "order")
    if way < 0.78:
        return loop(example, rng)
    if way < 0.87:
        strays = [Line(pick_stray(foreign, rng), None, "stray") for _ in example.lines[1:]]
        return Example([example.lines[0].labelled(None, 0), *strays], example.breaks)
    return nonsense(example, foreign, rng)


def nonsense(example: Example, foreign: Sequence[Sentence], rng: Random) -> Example:
    """Fluent nonsense: each noun is exchanged throughout, so the text still looks cohesive."""
    nouns = wrong_nouns(example.sources(), foreign, rng)
    texts = [swap_nouns(source, nouns) for source in example.sources()]
    lines = [
        Line(text, None, "garbled") if text else line.labelled(None, 0)
        for text, line in zip(texts, example.lines, strict=True)
    ]
    return Example(lines, example.breaks)


def _extract(document: Document, rng: Random) -> Example:
    """A few sentences picked out, as a poor summary picks them."""
    size = min(len(document.sentences), 14)
    order = rng.sample(range(size), min(size, rng.randint(3, 4)))
    if rng.random() < 0.3:
        return select(Example.of(document), order, "order")
    return select(Example.of(document), sorted(order), "gap")


def corrupt_some(example: Example, count: int, foreign: Sequence[Sentence], rng: Random) -> Example:
    for fault in rng.choices(list(_FAULT_WEIGHTS), list(_FAULT_WEIGHTS.values()), k=3 * count):
        if count and corrupt(example, fault, foreign, rng):
            count -= 1
    return example


def augment(example: Example, rng: Random) -> Example:
    """Sound and faulty texts alike may lose their paragraphs, capitals, quotation marks or last full stops."""
    lower, unquoted, joined, last_stop, stops = (
        rng.random() < share for share in (0.12, 0.05, 0.15, 0.15, 0.04)
    )
    keeps_first = rng.random() < 0.75

    def changed(text: str) -> str:
        text = text[:keeps_first] + text[keeps_first:].lower() if lower else text
        return (text.replace('"', "") or text) if unquoted else text

    is_prose = set(example.breaks) <= {Break.NONE, Break.PARAGRAPH}
    breaks = [Break.NONE] * len(example.lines) if joined and is_prose else example.breaks
    lines = []
    for line, after in zip(example.lines, [*breaks[1:], None], strict=True):
        text = changed(line.text)
        if (last_stop and after is None) or (stops and after != Break.NONE):
            text = text.removesuffix(".") or text
        lines.append(replace(line, text=text, related=line.related and changed(line.related)))
    return Example(lines, breaks, example.context)


def sample_example(
    document: Document, size: int, foreign: Sequence[Sentence], rng: Random, *, begins: bool = True
) -> Example:
    way = rng.random()
    if way < 0.1:
        return augment(corrupt_some(_extract(document, rng), rng.random() < 0.3, foreign, rng), rng)
    example = sample_span(document, size, rng, begins=begins)
    if way < 0.21:
        return augment(corrupt_throughout(example, foreign, rng), rng)
    count = 0 if way < 0.35 else 1 + (rng.random() < size / 12) + (rng.random() < size / 30)
    return augment(corrupt_some(example, count, foreign, rng), rng)
