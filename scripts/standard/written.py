"""The model-written data in scripts/data, as examples. Its README gives the formats."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import NamedTuple

from corpus import Corpus, begins

from coherence.graph import Break, Document
from coherence.readers.text import clean, ends_sentence
from coherence.training.corruptions import Example, Line

DATA = Path(__file__).parent.parent / "data"
# The writers' kinds that the model does not tell apart from another.
CLASS_OF = {
    "changed": "contradiction",
    "conflict": "contradiction",
    "count": "contradiction",
    "drift": "stray",
}
_SLOT = re.compile(r"\[\[(.*?)\]\](?!\])", re.DOTALL)
_MARKUP = re.compile(r"^#+ |\*\*|`", re.MULTILINE)


class Text(NamedTuple):
    question: str
    body: str

    @property
    def slots(self) -> int:
        return len(_SLOT.findall(self.body))


def rows(folder: str) -> list[dict]:
    files = sorted((DATA / folder).glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def texts() -> Iterator[Text]:
    for file in sorted((DATA / "texts").glob("*.txt")):
        for entry in re.split(r"(?m)^=== .*\n", file.read_text(encoding="utf-8"))[1:]:
            first, _, rest = entry.strip().partition("\n")
            yield Text(first[2:], rest.strip()) if first.startswith("? ") else Text("", entry.strip())


def lines_of(folder: str) -> list[str]:
    files = sorted((DATA / folder).glob("*.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def graded() -> list[list[tuple[int, str]]]:
    """Sets of texts for one prompt, each with its rating."""
    files = sorted((DATA / "graded").glob("*.txt"))
    sets = [entry for file in files for entry in file.read_text(encoding="utf-8").strip().split("\n\n")]
    return [
        [(int(line[0]), line[5:].replace(" ¶ ", "\n\n")) for line in entry.splitlines()] for entry in sets
    ]


def _written(text: str, kind: str | None, related: str | None = None) -> Line:
    return Line(clean(text), None, CLASS_OF.get(kind, kind), related=related)


def passage_pair(corpus: Corpus, record: dict, rng: Random) -> list[Example]:
    """Two versions of a real passage. Each slot is sound in one and faulty in the other."""
    row = corpus.rows[record["corpus"], record["id"]]
    document = corpus.parsed(row["text"][: record["end"]])

    def sentence_at(offset: int) -> int:
        return max(i for i, sentence in enumerate(document.sentences) if sentence.start <= offset or not i)

    end = sentence_at(record["pairs"][-1]["span"][1] - 1) + rng.choice([1, 2, 2, 3])
    versions = [Example.of(document, 0, end) for _ in range(2)]
    # From the last slot back, so that an insertion moves none of the others.
    for pair in reversed(record["pairs"]):
        (start, stop), about = pair["span"], pair.get("about")
        related = None if about is None else document.sentences[sentence_at(about)].text
        lines = [_written(pair["faulty"], pair["kind"], related), _written(pair["sound"], None)]
        if "agreeing" in pair and rng.random() < 0.65:
            lines[1] = _written(pair["agreeing"], "repeat", related)
        at = sentence_at(stop - 1)
        for example, line in zip(versions, rng.sample(lines, 2), strict=True):
            if start == stop:
                example.insert(at + 1, line)
            else:
                example.lines[at] = line
    return [unsure_opening(example, begins(row)) for example in versions]


def unsure_opening(example: Example, opens: bool) -> Example:
    """A passage from the middle of a work may or may not open well."""
    example.lines[0] = replace(example.lines[0], weight=example.lines[0].weight if opens else 0.15)
    return example


def single_pair(record: dict) -> list[Example]:
    """A record of the `minimal_pairs` corpus."""
    versions = []
    for side, kind in ("sound", None), ("faulty", record["fault"]):
        lines = [Line(clean(text)) for text in record[side][: record["index"] + 2]]
        related = lines[record["about"]].text if record.get("about") not in (None, -1) else None
        lines[record["index"]] = _written(record[side][record["index"]], kind, related)
        versions.append(unsure_opening(Example(lines, [Break.NONE] * len(lines)), False))
    return versions


def retellings(corpus: Corpus, record: str) -> list[Example]:
    """A short text with each of three last sentences: a sound one, a repeat and a contradiction."""
    before, said, between, *lasts = record.split(" || ")
    before, between = (
        [] if part == "-" else [Line(sentence.text) for sentence in corpus.parsed(part).sentences]
        for part in (before, between)
    )
    versions = []
    for last, kind in zip(lasts, (None, "repeat", "contradiction"), strict=True):
        lines = [*before, _written(said, None), *between, _written(last, kind, clean(said))]
        versions.append(unsure_opening(Example(lines, [Break.NONE] * len(lines)), False))
    return versions


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _sentences_with(document: Document, words: str, last: bool = False) -> list[int]:
    """The sentences that hold these words, whatever became of their markup."""
    letters, wanted = [_letters(sentence.text) for sentence in document.sentences], _letters(words)
    whole = "".join(letters)
    if not wanted or (start := whole.rfind(wanted) if last else whole.find(wanted)) < 0:
        return []
    ends = enumerate(accumulate(map(len, letters)))
    return [i for i, end in ends if start < end and end - len(letters[i]) < start + len(wanted)]


def text_version(corpus: Corpus, text: Text, faulty: Sequence[bool], *, plain: bool = False) -> Example:
    """A whole text as the product reads it, with these slots faulty. `plain` takes its Markdown away."""
    slots, chosen = list(_SLOT.finditer(text.body)), iter(faulty)
    content = _SLOT.sub(lambda slot: slot[1].split("||")[1 + next(chosen)].strip(), text.body)
    content = re.sub(r"(?m)^ *[-*] *$\n?", "", content)
    document = corpus.given(_MARKUP.sub("", content) if plain else content)
    example = replace(Example.of(document), context=text.question)
    for slot in (slot for slot, is_faulty in zip(slots, faulty, strict=True) if is_faulty):
        kind, _, words, *about = map(str.strip, slot[1].split("||"))
        # With a step left out, the fault is in the sentence after it.
        after = _SLOT.sub("", text.body[slot.end() :]).strip()[:25]
        found = _sentences_with(document, words or after, last=bool(words))
        earlier = _sentences_with(document, about[0])[:1] if about else []
        related = document.sentences[earlier[0]].text if earlier else None
        main = (
            max(found, key=lambda i: len(example.lines[i].text), default=None)
            if words
            else found[:1] and found[0]
        )
        for i in found:
            weight = 0.7 if kind == "order" else float(i == main)
            fault = "opening" if (kind, i) == ("gap", 0) else CLASS_OF.get(kind, kind)
            example.lines[i] = example.lines[i].labelled(fault, weight, related)
    return example


def extract(corpus: Corpus, record: dict, number: int, *, lower: bool) -> Example:
    """One of a record's extracts, whose faults are not known. Older summarisers write in `lower` case."""
    source, lines = corpus.rows[record["corpus"], record["id"]]["text"], []
    for spans in record["extracts"][number]:
        text = clean(" ".join(source[start:end] for start, end in spans))
        text = text.lower() if lower else text
        lines.append(Line(text[0].upper() + text[1:] + "." * (not ends_sentence(text)), weight=0))
    return Example(lines, [Break.NONE] * len(lines))
