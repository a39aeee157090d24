"""The context encoder's examples: the package's corruptions, and those that need a corpus or a language model."""

import json
from collections import defaultdict
from pathlib import Path
from random import Random

from corpus import GENRES, parsed

from coherence.graph import Break, Document
from coherence.models import discourse
from coherence.models.base import shuffles
from coherence.models.verdicts import DRIFT
from coherence.nlp.parser import Parser
from coherence.readers import Passage
from coherence.readers.text import clean, ends_sentence
from coherence.training.adapt import augment, corrupt_some, nonsense, sample_example, sample_span
from coherence.training.corruptions import Example, Line, corrupt, select


def source(document: Document) -> str:
    """The book, article or post that a passage is from."""
    return document.id.partition("#")[0]


def begins(document: Document) -> bool:
    return document.id.partition("#")[2] in ("", "0") or document.id.startswith(("wp", "squality"))


class Sampler:
    def __init__(self, data: Path, work: Path) -> None:
        self.genres = [parsed(data, work, genre) for genre in GENRES]
        self.by_id = {document.id: (document, genre) for genre in self.genres for document in genre}
        self.by_source = defaultdict(list)
        for document, _ in self.by_id.values():
            self.by_source[source(document)].append(document)
        self.continuations, self.rewordings = (
            [
                row
                for row in map(json.loads, (work / name).read_text().splitlines())
                if row["id"] in self.by_id
            ]
            for name in ("continuations.jsonl", "rewordings.jsonl")
        )
        written = Parser().parse([Passage("", "", row["text"]) for row in self.continuations])
        for row, document in zip(self.continuations, written, strict=True):
            # The last sentence was cut off, which would give it away.
            row["sentences"] = [sentence.text for sentence in document.sentences[:-1]]
        self.continuations = [row for row in self.continuations if row["sentences"]]

    def example(self, rng: Random, sizes: tuple[int, ...]) -> Example:
        way, size = rng.random(), rng.choice(sizes)
        if way < 0.09 and self.continuations:
            return self._continued(rng.choice(self.continuations), rng)
        if way < 0.14 and self.rewordings:
            return self._reworded(rng.choice(self.rewordings), size, rng)
        genre = rng.choice(self.genres)
        document = rng.choice(genre)
        siblings = [other for other in self.by_source[source(document)] if other is not document]
        if way < 0.17 and siblings:
            return self._new_subject(document, rng.choice(siblings), size, rng)
        others = siblings if siblings and rng.random() < 0.3 else self._unrelated(document, genre, rng)
        foreign = [sentence for other in others for sentence in other.sentences]
        return sample_example(document, size, foreign, rng, begins=begins(document))

    def minimal_pair(self, rng: Random) -> list[Example]:
        """A sound span, and a text in which its sentences are wrong. Only their context tells the two apart."""
        genre, way = rng.choice(self.genres), rng.random()
        document = rng.choice(genre)
        sound = sample_span(document, rng.choice((3, 4, 4, 5, 5)), rng, begins=begins(document))
        size = len(sound.lines)
        if way < 0.45:
            faulty = select(sound, shuffles(size, 1, rng)[0], "order")
        elif way < 0.75:
            sound = sample_span(document, 6, rng, begins=begins(document))
            size = len(sound.lines)
            faulty = select(sound, sorted(rng.sample(range(size), 3)), "gap")
        else:
            host = rng.choice(self._unrelated(document, genre, rng) or genre)
            faulty = sample_span(host, 4, rng, begins=begins(host))
            corrupt(faulty, "stray", sound.sources()[1:], rng)
        seed = rng.random()
        return [augment(side, Random(seed)) for side in (sound, faulty)]

    def nonsense(self, rng: Random) -> list[Example]:
        """A sound span, and the same with nouns from all genres."""
        document = rng.choice(rng.choice(self.genres))
        sound = sample_span(document, rng.choice((3, 4)), rng, begins=begins(document))
        foreign = [sentence for genre in self.genres for sentence in rng.choice(genre).sentences]
        return [sound, nonsense(sound, foreign, rng)]

    def brief(self, rng: Random) -> Example:
        """Two sentences, or three. Without these, a short text would look as if something had been cut from it."""
        genre = rng.choice(self.genres)
        document = rng.choice(genre)
        example = self._opening(document, rng.choice((2, 2, 3)))
        foreign = [
            sentence for other in self._unrelated(document, genre, rng) for sentence in other.sentences
        ]
        return augment(corrupt_some(example, rng.random() < 0.35, foreign, rng), rng)

    def _unrelated(self, document: Document, genre: list[Document], rng: Random) -> list[Document]:
        pool = rng.choice(self.genres) if rng.random() < 0.1 else genre
        return [other for other in rng.sample(pool, 12) if source(other) != source(document)]

    def _opening(self, document: Document, end: int) -> Example:
        example = Example.of(document, 0, end)
        if not begins(document):
            example.lines[0] = Line(example.lines[0].text, example.lines[0].source, None, 0)
        return example

    def _continued(self, row: dict, rng: Random) -> Example:
        example = self._opening(self.by_id[row["id"]][0], row["at"])
        for text in row["sentences"]:
            example.insert(len(example.lines), Line(text, None, DRIFT, 0.8))
        return augment(example, rng)

    def _reworded(self, row: dict, size: int, rng: Random) -> Example:
        document, genre = self.by_id[row["id"]]
        example, text = self._opening(document, max(size, row["at"] + 2)), clean(row["text"])
        if len(text.split()) > 4:
            text = text[0].upper() + text[1:] + ("" if ends_sentence(text) else ".")
            at = min(len(example.lines), row["at"] + rng.choice([1, 1, 2, 3, 4]))
            example.insert(at, Line(text, None, "repeat"))
        foreign = [s for other in self._unrelated(document, genre, rng) for s in other.sentences]
        return augment(corrupt_some(example, rng.random() < 0.4, foreign, rng), rng)

    def _new_subject(self, document: Document, sibling: Document, size: int, rng: Random) -> Example:
        """Sound: a new paragraph takes up another part of the same work."""
        first, second = self._opening(document, max(2, size // 2)), Example.of(sibling, 0, max(2, size // 2))
        text = second.lines[0].text
        second.lines[0], second.breaks[0] = (
            Line(text, weight=float(not discourse.refers_back(text))),
            Break.PARAGRAPH,
        )
        return Example(first.lines + second.lines, first.breaks + second.breaks)
