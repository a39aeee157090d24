"""An epoch's examples: the written data, and corruptions of the open corpora."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

import written
from corpus import GENRES, Corpus, begins, source
from held_out import records
from workspace import Workspace

from coherence.graph import Break
from coherence.models.base import shuffles
from coherence.training.corruptions import Example, Line, corrupt, loop, pick_stray, select
from coherence.training.sampler import augment, corrupt_some, nonsense, sample_example, sample_span

# `sound_prose` has six genres, and the most false marks.
_GENRES = [*GENRES, *["sound_prose"] * 3]
_SHORT = 100  # words
_SOUND_RATING = 8
# From a preposition or a conjunction to the end of its clause.
_PHRASE = re.compile(r"(?=( (?:in|on|at|by|for|with|and|which|who|after)(?: [^ ,.;()]+){4,10})[,.;])")


class Drawn(NamedTuple):
    """Examples that are compared with each other: a minimal pair, or extracts of one article."""

    examples: list[Example]
    ratings: tuple[int, ...] = ()
    strengths: Sequence[Sequence[float]] = ()  # a teacher's, for each example's sentences
    twins: bool = False  # They differ only in their faults.


Draw = Callable[[Random], Drawn]


def augmented(examples: list[Example], rng: Random, *, twins: bool = True) -> Drawn:
    """Alike, so that no augmentation tells two versions apart."""
    seed = rng.random()
    return Drawn([augment(example, Random(seed)) for example in examples], twins=twins)


def _with_a_corruption(versions: list[Example], rng: Random) -> list[Example]:
    """One version may be garbled or cut off as well, which teaches those faults for no more tokens."""
    example, way = rng.choice(versions), rng.random()
    if way < 0.2:
        corrupt(example, "garbled", [], rng)
    elif way < 0.45:
        # A letter is cut off before its signature.
        while len(example.lines) > 3 and example.lines[-1].text.count(" ") < 5:
            del example.lines[-1], example.breaks[-1]
        corrupt(example, "truncated", [], rng)
    return versions


class Sampler:
    def __init__(self, space: Workspace, corpus: Corpus) -> None:
        self.corpus, self.texts = corpus, list(written.texts())
        self.pairs = records(space.corpus("minimal_pairs/train"))
        self.sequences = written.lines_of("sequences")
        self.answers = [text for text in self.texts if text.question]

    def epoch(self) -> dict[str, list[Draw]]:
        """By kind. A record that is drawn again has its slots filled and its text augmented afresh."""

        def each(draw: Callable, records: Sequence, times: int) -> list[Draw]:
            return [partial(draw, record) for record in records for _ in range(times)]

        rated = written.rows("ratings")
        return {
            "passages": each(self._passage, written.rows("pairs"), 3),
            "singles": each(self._single, self.pairs, 2),
            "texts": each(self._text, self.texts, 4),
            "rated": [partial(self._rated, record, half) for record in rated for half in (0, 1, 0, 1)],
            "graded": each(self._graded, written.graded(), 5),
            "distilled": each(self._distilled, written.rows("distilled"), 2),
            "sequences": each(self._sequence, self.sequences, 3),
            "retold": each(self._retold, written.lines_of("retold"), 2),
            "meaningless": each(self._meaningless, written.lines_of("nonsense"), 2),
            "sound": each(self._sound, self.corpus.genres["sound_prose"], 1),
            "echoes": [self._echo] * 1200,
            "shuffled": [self._shuffled] * 2500,
            "garbled": [self._garbled] * 2000,
            "corrupted": [self._corrupted] * 12000,
            "contrasts": [self._contrast] * 6000,
            "corrupted-texts": [self._corrupted_text] * 2500,
            "slips": [self._slip] * 7000,
            "strays": [self._strays] * 10000,
            "nonsense": [self._nonsense] * 1200,
            "long": [self._long] * 400,
        }

    def _passage(self, record: dict, rng: Random) -> Drawn:
        return augmented(_with_a_corruption(written.passage_pair(self.corpus, record, rng), rng), rng)

    def _single(self, record: dict, rng: Random) -> Drawn:
        return augmented(written.single_pair(record), rng)

    def _text(self, text: written.Text, rng: Random) -> Drawn:
        sides, plain = [rng.random() < 0.5 for _ in range(text.slots)], rng.random() < 0.25
        if rng.random() < 0.35 and "[[drift" not in text.body:
            text = text._replace(question="")
        both = sides, [not side for side in sides]
        if rng.random() < 0.4:  # One slip, which the score must show.
            slip = rng.randrange(text.slots or 1)
            both = [False] * text.slots, [i == slip for i in range(text.slots)]
        versions = [written.text_version(self.corpus, text, side, plain=plain) for side in both]
        return augmented(_with_a_corruption(versions, rng), rng)

    def _rated(self, record: dict, half: int, rng: Random) -> Drawn:
        numbers = range(half, len(record["extracts"]), 2)
        lower = rng.random() < 0.5
        examples = [written.extract(self.corpus, record, number, lower=lower) for number in numbers]
        return Drawn(examples, tuple(record["ratings"][number] for number in numbers))

    def _graded(self, texts: Sequence[tuple[int, str]], rng: Random) -> Drawn:
        """Three of a set, or all if they are short. A random cut keeps their endings from being learned."""
        is_short = max(text.count(" ") for _, text in texts) < _SHORT
        examples, chosen = [], texts if is_short else rng.sample(texts, 3)
        for rating, text in chosen:
            document = self.corpus.parsed(text)
            example = Example.of(document, 0, max(4, round(len(document.sentences) * rng.uniform(0.6, 1.3))))
            example.lines = [line.labelled(None, 0.5 * (rating > 7)) for line in example.lines]
            examples.append(augment(example, rng))
        return Drawn(examples, tuple(rating for rating, _ in chosen))

    def _sound(self, row: dict, _: Random) -> Drawn:
        """A short piece of a manual is rated too, or its terseness would pass for a summary's want of a thread."""
        example = written.unsure_opening(Example.of(self.corpus.given(row["text"])), begins(row))
        is_terse = row["genre"] == "docs" and row["text"].count(" ") < _SHORT
        return Drawn([example], (_SOUND_RATING,) if is_terse else ())

    def _distilled(self, record: dict, _: Random) -> Drawn:
        numbers = range(len(record["extracts"]))
        examples = [written.extract(self.corpus, record, number, lower=record["lower"]) for number in numbers]
        return Drawn(examples, strengths=record["strengths"])

    def _corrupted(self, rng: Random) -> Drawn:
        row, document = self.corpus.draw(genre := rng.choice(_GENRES), rng)
        foreign, size = self.corpus.foreign(genre, row, rng), rng.choice((2, 3, 4, 5, 6, 8, 10))
        return Drawn([sample_example(document, size, foreign, rng, begins=begins(row))])

    def _contrast(self, rng: Random) -> Drawn:
        """A sound span, and a text in which its sentences are wrong. Only their context tells the two apart."""
        genre, way = rng.choice(GENRES[:-1]), rng.random()
        row, document = self.corpus.draw(genre, rng)
        sound = sample_span(document, rng.choice((3, 4, 5, 6)), rng, begins=begins(row))
        size = len(sound.lines)
        if way < 0.55:
            faulty = select(sound, shuffles(size, 1, rng)[0], "order")
        elif way < 0.7 and size > 4:
            faulty = select(sound, sorted(rng.sample(range(size), 3)), "gap")
        else:
            other, host = self.corpus.draw(genre, rng)
            faulty = sample_span(host, 5, rng, begins=begins(other))
            corrupt(faulty, "stray", sound.sources()[1:] if other is not row else [], rng)
        return augmented([sound, faulty], rng)

    def _corrupted_text(self, rng: Random) -> Drawn:
        """A written text that answers another question, loops, stops short, or has a stray."""
        way = rng.random()
        text = rng.choice(self.answers if way < 0.3 else self.texts)
        example = written.text_version(self.corpus, text, [False] * text.slots, plain=rng.random() < 0.25)
        size = min(len(example.lines), rng.randint(3, 6) if way < 0.3 else rng.randint(4, 12))
        example = Example(example.lines[:size], example.breaks[:size], example.context)
        if way < 0.3:
            first = next((i for i, line in enumerate(example.lines) if line.text.count(" ") > 5), 0)
            lines = [line.labelled("stray", float(i == first)) for i, line in enumerate(example.lines)]
            question = rng.choice([other for other in self.answers if other is not text]).question
            return augmented([example, Example(lines, example.breaks, question)], rng)
        if way < 0.42:
            return augmented([loop(example, rng)], rng)
        if way < 0.62:
            corrupt(example, "truncated", [], rng)
            return augmented([example], rng)
        donor = rng.choice([other for other in self.texts if other is not text])
        foreign = written.text_version(self.corpus, donor, [False] * donor.slots).sources()
        corrupt(example, "stray", foreign, rng)
        if rng.random() < 0.3:
            _stray_as_label(example)
        return augmented([example], rng)

    def _shuffled(self, rng: Random) -> Drawn:
        """As long as the texts that are mostly sound, or length alone would say that nothing is out of order."""
        row, document = self.corpus.draw(rng.choice([*_GENRES, *["wikinews"] * 3]), rng, 7)
        sound = sample_span(document, rng.choice((7, 8, 10, 12, 14)), rng, begins=begins(row))
        return augmented([sound, select(sound, shuffles(len(sound.lines), 1, rng)[0], "order")], rng)

    def _garbled(self, rng: Random) -> Drawn:
        """A few words are scrambled or foreign, at times in a sentence that is longer than a chunk."""
        row, document = self.corpus.draw(genre := rng.choice(_GENRES), rng)
        sound = sample_span(document, 7 if (is_long := rng.random() < 0.25) else 3, rng, begins=begins(row))
        faulty, at = sound.copy(), rng.randrange(len(sound.lines))
        if is_long or rng.random() < 0.4:
            words = sound.lines[at].text.removesuffix(".").split()
            start = rng.randint(0, max(0, len(words) - 8))
            salad = words[start : start + 10] + self.corpus.draw(genre, rng)[0]["text"].split()[3:6]
            words[start : start + 10] = rng.sample(salad, len(salad))
            faulty.lines[at] = Line(" ".join(words) + ".", None, "garbled")
        else:
            corrupt(faulty, "garbled", [], rng)
        return augmented([_run_on(text) if is_long else text for text in (sound, faulty)], rng)

    def _slip(self, rng: Random) -> Drawn:
        """A passage, and the same with one fault."""
        row, document = self.corpus.draw(genre := rng.choice(_GENRES), rng, 6)
        sound = sample_span(document, rng.choice((6, 8, 11)), rng, begins=begins(row))
        fault = rng.choice(("stray", "stray", "stray", "gap", "order", "order", "reference", "garbled"))
        corrupt(faulty := sound.copy(), fault, self.corpus.foreign(genre, row, rng), rng)
        return augmented([sound, faulty], rng)

    def _strays(self, rng: Random) -> Drawn:
        """Two spans of one genre lend each other sentences, so each stray is also seen where it is sound."""
        genre = rng.choice(_GENRES)
        drawn = [self.corpus.draw(genre, rng) for _ in range(2)]
        spans = [sample_span(text, rng.choice((4, 6, 8)), rng, begins=begins(row)) for row, text in drawn]
        if source(drawn[0][0]) != source(drawn[1][0]):
            for example, foreign in zip(spans, [span.sources()[1:] for span in spans[::-1]], strict=True):
                for half in [foreign] if len(example.lines) < 6 else [foreign[::2], foreign[1::2]]:
                    corrupt(example, "stray", half, rng)
        strays = [i for i, line in enumerate(spans[0].lines) if line.fault == "stray"]
        if strays and rng.random() < 0.3:  # One stray does not excuse the next.
            donor = self.corpus.draw(rng.choice(GENRES), rng)[1].sentences
            spans[0].insert(strays[0] + rng.randrange(2), Line(pick_stray(donor, rng), None, "stray"))
        return augmented(spans, rng, twins=False)

    def _sequence(self, text: str, rng: Random) -> Drawn:
        """A text that has only one right order, and the same with a sentence moved or a stray put in."""
        sound = Example.of(self.corpus.parsed(text))
        faulty, way = sound.copy(), rng.random()
        if way < 0.12:
            faulty = select(sound, shuffles(len(sound.lines), 1, rng)[0], "order")
        else:
            corrupt(faulty, "order", [], rng)
        if way > 0.7:
            other = rng.choice([other for other in self.sequences if other != text])
            corrupt(sound, "stray", self.corpus.parsed(other).sentences, rng)
        return augmented([sound, faulty], rng)

    def _retold(self, record: str, rng: Random) -> Drawn:
        return augmented(written.retellings(self.corpus, record), rng)

    def _meaningless(self, record: str, rng: Random) -> Drawn:
        sound, faulty = (Example.of(self.corpus.parsed(text)) for text in record.split(" || "))
        faulty.lines = [line.labelled("garbled") for line in faulty.lines]
        return augmented([sound, faulty], rng)

    def _echo(self, rng: Random) -> Drawn:
        """A sentence says a phrase of its own, or of an earlier one, again, as weak generators do."""
        row, document = self.corpus.draw(
            rng.choice(("wikipedia_leads", "wikipedia_sections", "wikinews")), rng
        )
        sound = sample_span(document, rng.choice((2, 3, 4)), rng, begins=begins(row))
        faulty, at = sound.copy(), rng.randrange(1, len(sound.lines))
        text, said = sound.lines[at].text, sound.lines[rng.choice((at, at, rng.randrange(at)))].text
        if phrases := _PHRASE.findall(said):
            echoed = text.removesuffix(".") + rng.choice(phrases).rstrip() + "."
            faulty.lines[at] = Line(echoed, None, "repeat", related=None if said == text else said)
        return augmented([sound, faulty], rng)

    def _nonsense(self, rng: Random) -> Drawn:
        """A sound span, and the same with the nouns of other genres."""
        row, document = self.corpus.draw(rng.choice(GENRES), rng)
        sound = sample_span(document, rng.choice((2, 3, 4)), rng, begins=begins(row))
        foreign = [s for genre in rng.sample(GENRES, 3) for s in self.corpus.foreign(genre, row, rng)]
        return augmented([sound, nonsense(sound, foreign, rng)], rng)

    def _long(self, rng: Random) -> Drawn:
        """Longer than a window, so that the graph chooses some of the context."""
        row, document = self.corpus.draw(genre := rng.choice(("wikipedia_sections", "onestop")), rng, 24)
        example = Example.of(document, 0, 32)
        return Drawn([corrupt_some(example, 4, self.corpus.foreign(genre, row, rng), rng)])


def _run_on(example: Example) -> Example:
    """All its sentences as one."""
    clauses = [line.text.removesuffix(".") for line in example.lines]
    text = ", and ".join([clauses[0], *(clause[:1].lower() + clause[1:] for clause in clauses[1:])]) + "."
    fault = "garbled" if any(line.fault == "garbled" for line in example.lines) else None
    return Example([Line(text, None, fault)], [Break.NONE])


def _stray_as_label(example: Example) -> None:
    """The stray becomes a paragraph with no full stop, as a heading would be."""
    for i, line in enumerate(example.lines):
        if line.fault == "stray":
            example.lines[i] = replace(line, text=line.text.removesuffix("."))
            example.breaks[i] = Break.PARAGRAPH
            if example.breaks[i + 1 : i + 2] == [Break.NONE]:
                example.breaks[i + 1] = Break.PARAGRAPH
