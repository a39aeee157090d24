"""The reader's lessons: the package's planted faults, and those that need a corpus or a language model."""

import json
from collections import defaultdict
from pathlib import Path
from random import Random

from corpus import GENRES, parsed

from coherence.graph import Break, Document
from coherence.models.orders import shuffles
from coherence.models.reading import cues, lessons
from coherence.models.reading.planting import DRIFT, Draft, Line, plant
from coherence.nlp.parser import Parser
from coherence.readers import Passage
from coherence.readers.text import clean, ends_sentence


def source(document: Document) -> str:
    """The book, article or post that a passage is from."""
    return document.id.partition("#")[0]


def begins(document: Document) -> bool:
    return document.id.partition("#")[2] in ("", "0") or document.id.startswith(("wp", "squality"))


class Curriculum:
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

    def draft(self, rng: Random, sizes: tuple[int, ...]) -> Draft:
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
        others = siblings if siblings and rng.random() < 0.3 else self._strangers(document, genre, rng)
        foreign = [sentence for other in others for sentence in other.sentences]
        return lessons.lesson(document, size, foreign, rng, begins=begins(document))

    def twins(self, rng: Random) -> list[Draft]:
        """A sound stretch, and a text in which its sentences are wrong. Only their context tells the two apart."""
        genre, way = rng.choice(self.genres), rng.random()
        document = rng.choice(genre)
        sound = lessons.stretch(document, rng.choice((3, 4, 4, 5, 5)), rng, begins=begins(document))
        size = len(sound.lines)
        if way < 0.45:
            faulty = lessons.taken(sound, shuffles(size, 1, rng)[0], "order")
        elif way < 0.75:
            sound = lessons.stretch(document, 6, rng, begins=begins(document))
            size = len(sound.lines)
            faulty = lessons.taken(sound, sorted(rng.sample(range(size), 3)), "gap")
        else:
            host = rng.choice(self._strangers(document, genre, rng) or genre)
            faulty = lessons.stretch(host, 4, rng, begins=begins(host))
            plant(faulty, "stray", sound.sources()[1:], rng)
        dress = rng.random()
        return [lessons.dressed(twin, Random(dress)) for twin in (sound, faulty)]

    def nonsense(self, rng: Random) -> list[Draft]:
        """A sound stretch, and the same with nouns from all genres."""
        document = rng.choice(rng.choice(self.genres))
        sound = lessons.stretch(document, rng.choice((3, 4)), rng, begins=begins(document))
        foreign = [sentence for genre in self.genres for sentence in rng.choice(genre).sentences]
        return [sound, lessons.senseless(sound, foreign, rng)]

    def brief(self, rng: Random) -> Draft:
        """Two sentences, or three. Without these, a short text would look as if something had been cut from it."""
        genre = rng.choice(self.genres)
        document = rng.choice(genre)
        draft = self._opening(document, rng.choice((2, 2, 3)))
        foreign = [
            sentence for other in self._strangers(document, genre, rng) for sentence in other.sentences
        ]
        return lessons.dressed(lessons.spoil(draft, rng.random() < 0.35, foreign, rng), rng)

    def _strangers(self, document: Document, genre: list[Document], rng: Random) -> list[Document]:
        pool = rng.choice(self.genres) if rng.random() < 0.1 else genre
        return [other for other in rng.sample(pool, 12) if source(other) != source(document)]

    def _opening(self, document: Document, end: int) -> Draft:
        draft = Draft.of(document, 0, end)
        if not begins(document):
            draft.lines[0] = Line(draft.lines[0].text, draft.lines[0].source, None, 0)
        return draft

    def _continued(self, row: dict, rng: Random) -> Draft:
        draft = self._opening(self.by_id[row["id"]][0], row["at"])
        for text in row["sentences"]:
            draft.insert(len(draft.lines), Line(text, None, DRIFT, 0.8))
        return lessons.dressed(draft, rng)

    def _reworded(self, row: dict, size: int, rng: Random) -> Draft:
        document, genre = self.by_id[row["id"]]
        draft, text = self._opening(document, max(size, row["at"] + 2)), clean(row["text"])
        if len(text.split()) > 4:
            text = text[0].upper() + text[1:] + ("" if ends_sentence(text) else ".")
            at = min(len(draft.lines), row["at"] + rng.choice([1, 1, 2, 3, 4]))
            draft.insert(at, Line(text, None, "repeat"))
        foreign = [s for other in self._strangers(document, genre, rng) for s in other.sentences]
        return lessons.dressed(lessons.spoil(draft, rng.random() < 0.4, foreign, rng), rng)

    def _new_subject(self, document: Document, sibling: Document, size: int, rng: Random) -> Draft:
        """Sound: a new paragraph takes up another part of the same work."""
        first, second = self._opening(document, max(2, size // 2)), Draft.of(sibling, 0, max(2, size // 2))
        text = second.lines[0].text
        second.lines[0], second.breaks[0] = (
            Line(text, weight=float(not cues.leans_back(text))),
            Break.PARAGRAPH,
        )
        return Draft(first.lines + second.lines, first.breaks + second.breaks)
