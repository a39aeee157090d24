"""The train files of the open corpora. A text is parsed when it is first needed."""

from functools import cache
from random import Random

from held_out import records
from workspace import Workspace

from coherence.graph import Document, Sentence
from coherence.readers import Passage

PROSE = "blog essays fiction health_qa short_stories speeches summaries technical textbook"
GENRES = [*(f"prose/{name}" for name in PROSE.split())]
GENRES += ["wikipedia_sections", "wikipedia_leads", "wikinews", "onestop", "sound_prose"]


def source(row: dict) -> str:
    """The book, article or post that a passage is from."""
    return row.get("group") or row["id"].partition("#")[0]


def begins(row: dict) -> bool:
    """Whether its first sentence was written to open a text."""
    if "genre" in row:
        return row["genre"] in ("answer", "recipe")
    return row["id"].partition("#")[2] in ("", "0") or row["id"].startswith(("wp", "squality"))


class Corpus:
    def __init__(self, space: Workspace) -> None:
        self.parser, self.parsed = space.parser, cache(self._parsed)
        self.genres = {genre: records(space.corpus(f"{genre}/train")) for genre in GENRES}
        self.rows = {(genre, row["id"]): row for genre, rows in self.genres.items() for row in rows}

    def _parsed(self, text: str) -> Document:
        [document] = self.parser.parse([Passage("", "", text)])
        return document if isinstance(document, Document) else Document("", ())

    def draw(self, genre: str, rng: Random, sentences: int = 4) -> tuple[dict, Document]:
        """A text with at least so many sentences."""
        while True:
            row = rng.choice(self.genres[genre])
            if len((document := self.parsed(row["text"])).sentences) >= sentences:
                return row, document

    def foreign(self, genre: str, row: dict, rng: Random) -> list[Sentence]:
        """Sentences of other works, mostly of this genre."""
        rows = self.genres[rng.choice(GENRES) if rng.random() < 0.1 else genre]
        texts = (donor["text"] for donor in rng.sample(rows, 2) if source(donor) != source(row))
        return [sentence for text in texts for sentence in self.parsed(text).sentences]
