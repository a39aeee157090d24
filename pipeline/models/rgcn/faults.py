"""Faulty versions of a coherent document, each marked with where it breaks, for the default model to learn."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...graph import SUBJECT, DocumentGraph, Sentence
from ..orders import moved, shuffles

# Longer documents are cut to a stretch of this many sentences.
_MOST_SENTENCES = 26
_PRONOUNS = ("He", "She", "They", "It", "This", "These")
_CONNECTIVES = ("However,", "But", "Also,", "Instead,", "And", "Therefore,", "Meanwhile,", "Then", "Yet")

# How a sentence stands to the one before it in a version.
SOUND, MISPLACED, FAULTY, UNKNOWN = range(4)


@dataclass
class Versions:
    """Orders over a pool: the document's sentences, and then altered and foreign ones."""

    pool: DocumentGraph
    orders: list[list[int]] = field(default_factory=list)
    marks: list[list[int]] = field(default_factory=list)
    # Each lists a true order and then other orders of the same sentences.
    contests: list[list[int]] = field(default_factory=list)


def _words(text: str, start: int, end: int, sentence: Sentence) -> Sentence:
    """`text` as a sentence, with the nouns and phrases that `sentence` has between these offsets."""
    return sentence._replace(
        text=text,
        tokens=tuple(word for part in text.split() if (word := part.strip(".,;:\"'()"))),
        mentions=tuple(m for m in sentence.mentions if start <= m.start and m.end <= end),
        phrases=tuple(p for p in sentence.phrases if start <= p.start and p.end <= end),
    )


def _cut(sentence: Sentence, rng: random.Random) -> int:
    """The offset of a space near the middle."""
    return sentence.text.rfind(" ", 0, int(len(sentence.text) * rng.uniform(0.3, 0.7)) + 1) + 1


def _broken_off(sentence: Sentence, rng: random.Random) -> Sentence:
    text, cut = sentence.text, _cut(sentence, rng)
    if rng.random() < 0.5:
        return _words(text[cut:], cut, len(text), sentence)
    return _words(text[:cut].rstrip(" ,;:") + ".", 0, cut, sentence)


def _spliced(first: Sentence, second: Sentence, rng: random.Random) -> Sentence:
    """The start of one sentence and the end of another. A sentence spliced to itself stutters."""
    cut, other = _cut(first, rng), _cut(second, rng)
    if first is second:
        other = first.text.rfind(" ", 0, max(0, cut - rng.randint(1, 30))) + 1
    start = _words(first.text[:cut] + second.text[other:], 0, cut, first)
    end = _words("", other, len(second.text), second)
    return start._replace(mentions=start.mentions + end.mentions, phrases=start.phrases + end.phrases)


def _restated(sentence: Sentence, other: Sentence, rng: random.Random) -> Sentence:
    """A sentence that says again, in part, what an earlier one said."""
    kind = rng.random()
    if kind < 0.6:
        return _spliced(sentence, other, rng) if kind < 0.3 else _spliced(other, sentence, rng)
    words = sentence.text.split()
    start = rng.randrange(len(words))
    text = " ".join(words[:start] + words[start + len(words) // 3 :])
    return _words(text, 0, len(sentence.text), sentence)


def _dangling(sentences: Sequence[Sentence], rng: random.Random) -> tuple[int, Sentence]:
    """A pronoun in place of a subject that nothing has introduced, or a connective with nothing before it."""
    candidates = []
    seen: set[str] = set()
    for i, sentence in enumerate(sentences):
        subject = next((p for p in sentence.phrases if p.role == SUBJECT and p.start <= 4), None)
        if subject and subject.proper and subject.key.split()[-1] not in seen:
            candidates.append((i, subject.end))
        seen.update(mention.entity for mention in sentence.mentions)
    if candidates and rng.random() < 0.7:
        i, end = rng.choice(candidates)
        text = sentences[i].text
        return i, _words(rng.choice(_PRONOUNS) + text[end:], end, len(text), sentences[i])
    text = sentences[0].text
    return 0, _words(f"{rng.choice(_CONNECTIVES)} {text}", 0, len(text), sentences[0])


def _thinned(graph: DocumentGraph, rng: random.Random) -> DocumentGraph:
    """Users load all sorts of facts, or none, so the model must not lean on them."""
    share, scale = rng.choice([0.0, rng.random(), 1.0]), 2 ** rng.uniform(-2, 1)
    kept = (link for link in graph.links if rng.random() < share)
    return replace(graph, links=tuple(link._replace(relatedness=link.relatedness * scale) for link in kept))


def stretch(graph: DocumentGraph, rng: random.Random) -> tuple[DocumentGraph, bool]:
    """The part of a document to train on, and whether it begins where the document does."""
    spare = len(graph) - _MOST_SENTENCES
    start = rng.randint(0, spare) if spare > 0 and rng.random() < 0.6 else 0
    document = replace(graph.document, sentences=graph.sentences[start : start + _MOST_SENTENCES])
    return _thinned(replace(graph, document=document), rng), start == 0


def versions(graph: DocumentGraph, opens: bool, foreign: Sequence[Sentence], rng: random.Random) -> Versions:
    size, pool = len(graph), list(graph.sentences)
    whole = list(range(size))
    made = Versions(graph)
    # An altered sentence stands for its original, so that the next one still follows it.
    stands_for = dict(enumerate(whole))

    def pooled(sentence: Sentence, original: int = -2) -> int:
        pool.append(sentence)
        stands_for[len(pool) - 1] = original
        return len(pool) - 1

    def add(order: list[int], wrong: int, *, first: int | None = None) -> int:
        marks = []
        for before, sentence in zip([None, *order], order, strict=False):
            follows = sentence == (0 if before is None else stands_for[before] + 1)
            marks.append(FAULTY if sentence >= size else SOUND if follows else wrong)
        if first is not None or (order[0] == 0 and not opens):
            marks[0] = UNKNOWN
        made.orders.append(order)
        made.marks.append(marks)
        return len(made.orders) - 1

    def contest(true: list[int], others: list[list[int]]) -> None:
        start = add(true, MISPLACED, first=true[0] or None)
        made.contests.append([start, *(add([true[i] for i in order], MISPLACED) for order in others)])

    single = [moved(size, *rng.sample(whole, 2)) for _ in range(14)]
    contest(whole, shuffles(size, 6, rng) + shuffles(size, 6, rng, fix_first=True) + single)
    # Short texts give a few transitions to judge by, so they are practised on their own.
    for start in (0, *(rng.randrange(size) for _ in range(3))):
        window = whole[start : start + rng.randint(3, 8)]
        if len(window) > 2:
            contest(window, shuffles(len(window), 4, rng) + shuffles(len(window), 5, rng, fix_first=True))

    def around(at: int, replacement: list[int], dropped: int) -> None:
        """A version with one fault, which ends a few sentences after it or where the document does."""
        add((whole[:at] + replacement + whole[at + dropped :])[: at + rng.randint(1, 8)], FAULTY)

    for sentence in rng.sample(foreign, min(5, len(foreign))):
        around(rng.randint(1, size), [pooled(sentence)], rng.randint(0, 1))
    for _ in range(2 if size > 3 else 0):
        around(rng.randint(1, size - 2), [], rng.randint(1, 3))
        add(whole[rng.randint(1, size - 2) :][: rng.randint(2, 6)], FAULTY)
    at = rng.randrange(size)
    if rng.random() < 0.4:
        copies = [pooled(graph.sentences[at], at) for _ in range(rng.choice([1, 1, 3]))]
        around(min(size, at + rng.choice([1, 1, 2, 3, 5])), copies, 0)
        add([at, *copies], UNKNOWN)
    at = rng.randrange(min(size, 3) if rng.random() < 0.5 else size)
    again = pooled(_restated(graph.sentences[at], rng.choice(graph.sentences), rng), at)
    for step in rng.sample([1, 2, 3], 2):
        around(min(size, at + step), [again], 0)
    at, other = rng.sample(whole, 2)
    kind = rng.random()
    if kind < 0.25:
        altered = _broken_off(graph.sentences[at], rng)
    elif kind < 0.6:
        altered = _spliced(graph.sentences[at], graph.sentences[other if kind < 0.5 else at], rng)
    else:
        at, altered = _dangling(graph.sentences, rng)
    around(at, [pooled(altered, at)], 1)

    made.pool = replace(graph, document=replace(graph.document, sentences=tuple(pool)))
    return made


def of_batch(graphs: Sequence[DocumentGraph], rng: random.Random) -> list[Versions]:
    """The versions of a stretch of each document, with sentences of the others as intruders."""
    stretches = [stretch(graph, rng) for graph in graphs]
    return [
        versions(
            graph, opens, [s for other, _ in stretches if other is not graph for s in other.sentences], rng
        )
        for graph, opens in stretches
    ]
