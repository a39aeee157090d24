"""Sound texts of five genres that the default model never trained on. Dev sets its thresholds; test reports."""

import gzip
import json
from pathlib import Path

from coherence.evaluation import faults
from coherence.graph import Document
from coherence.models.verdicts import FAULTS
from coherence.nlp.parser import Parser
from coherence.readers import Passage

# Of a long document, only the start: its passages are not independent.
_SENTENCES = 11
_DOCUMENTS = 40


def records(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def parsed(rows: list[dict]) -> list[Document]:
    texts = [
        Passage(str(row["id"]), "", "\n".join(row["sentences"]), tuple(row["sentences"]))
        if "sentences" in row
        else Passage(str(row["id"]), "", row["text"])
        for row in rows
    ]
    return [document for document in Parser().parse(texts) if isinstance(document, Document)]


def _start(document: Document, size: int) -> Document:
    return document.selected(range(min(size, len(document.sentences))))


def genres(data: Path, part: str) -> dict[str, list[Document]]:
    def rows(name: str, *files: str) -> list[dict]:
        return [row for file in files for row in records(data / "corpora" / name / f"{file}.jsonl.gz")]

    gum = rows("gum", *(["dev"] if part == "dev" else ["train", "test"]))
    books = rows("booookscore", part)
    # Only starts in which no reader was confused.
    clear = [
        document
        for row, document in zip(books, parsed(books), strict=True)
        if all(span["start"] > document.sentences[:_SENTENCES][-1].end for span in row["spans"])
    ]
    stories = [row for row in rows("hanna", part) if row["system"] == "Human"]
    found = {
        "Accident reports": parsed(rows("accidents", "train" if part == "dev" else "test")),
        "Book summaries": clear,
        "Web stories": parsed(stories),
        "Interviews": parsed([row for row in gum if row["genre"] == "interview"]),
        "Travel guides": parsed([row for row in gum if row["genre"] == "voyage"]),
    }
    # These have few documents, so more of each is taken.
    sizes = dict.fromkeys(["Interviews", "Travel guides"], _SENTENCES * (4 if part == "dev" else 2))
    return {
        name: [_start(document, sizes.get(name, _SENTENCES)) for document in documents[:_DOCUMENTS]]
        for name, documents in found.items()
    }


def cases(data: Path, part: str) -> dict[str, list[faults.Case]]:
    """Each passage sound, with a stray, and with the other faults in turn, two at a time."""
    found = {}
    for name, documents in genres(data, part).items():
        found[name], passage = [], 0
        for case in faults.cases(documents, seed=0):
            passage += case.fault == faults.NONE
            if case.fault in (faults.NONE, "stray") or FAULTS.index(case.fault) % 3 == passage % 3:
                found[name].append(case)
    return found
