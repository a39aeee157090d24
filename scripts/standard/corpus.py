"""The train files of the open corpora. A text is parsed when it is first needed."""

from collections.abc import Sequence
from random import Random

from held_out import records
from workspace import Workspace

from coherence.graph import Break, Document, Sentence
from coherence.readers import Passage
from coherence.readers.records import given_text
from coherence.training.corruptions import Example, parse_examples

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
        self.parser, self.texts, self.sentences = space.parser, dict[str, Document](), dict[str, Sentence]()
        self.genres = {genre: records(space.corpus(f"{genre}/train")) for genre in GENRES}
        self.rows = {(genre, row["id"]): row for genre, rows in self.genres.items() for row in rows}

    def remember(self, document: Document) -> Document:
        self.sentences |= {sentence.text: sentence for sentence in document.sentences}
        return document

    def parsed(self, text: str) -> Document:
        if text not in self.texts:
            [document] = self.parser.parse([Passage("", "", text)])
            self.texts[text] = self.remember(document) if isinstance(document, Document) else Document("", ())
        return self.texts[text]

    def given(self, text: str) -> Document:
        """As the product reads a field of a record, which may be Markdown."""
        [document] = self.parser.parse([given_text("", text)])
        return self.remember(document)

    def documents(self, examples: Sequence[Example]) -> list[Document]:
        """A sentence is parsed once, however many examples have it."""
        new = {line.text: line for e in examples for line in e.lines if line.text not in self.sentences}
        alone = parse_examples([Example([line], [Break.NONE]) for line in new.values()], self.parser)
        self.sentences |= {text: document.sentences[0] for text, document in zip(new, alone, strict=True)}
        return [e.document("", tuple(self.sentences[line.text] for line in e.lines)) for e in examples]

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
