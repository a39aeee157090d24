"""The training texts of the context encoder: a seeded sample of each of thirteen genres, parsed once."""

import random
from pathlib import Path

from held_out import records

from coherence.graph import Document, DocumentGraph
from coherence.graph.record import from_json, to_json
from coherence.nlp.parser import Parser
from coherence.readers import Passage
from coherence.runtime.files import replacing

PROSE = "blog essays fiction health_qa short_stories speeches summaries technical textbook"
GENRES = [*(f"prose/{name}" for name in PROSE.split())]
GENRES += ["wikipedia_sections", "wikipedia_leads", "wikinews", "onestop"]
# More than an hour of training can read.
DOCUMENTS = 900


def parsed(data: Path, work: Path, genre: str) -> list[Document]:
    path = work / f"{genre.replace('/', '-')}-train.jsonl"
    if not path.exists():
        rows = records(data / "corpora" / genre / "train.jsonl.gz")
        rows = random.Random(0).sample(rows, min(len(rows), DOCUMENTS))
        documents = Parser().parse([Passage(row["id"], genre, row["text"]) for row in rows])
        usable = [
            document
            for document in documents
            if isinstance(document, Document) and len(document.sentences) >= 4
        ]
        with replacing(path) as temporary:
            temporary.write_text("\n".join(to_json(DocumentGraph(document)) for document in usable))
    return [from_json(line).document for line in path.read_text().splitlines()]
