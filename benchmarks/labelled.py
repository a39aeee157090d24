"""Texts whose faults are known: everyday ones, those presumed sound, and those that people marked."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from held_out import records
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.readers.chats import context_of
from coherence.readers.records import given_text

_CHOICE = re.compile(r"\[\[(.*?)\|(.*?)\]\]", re.DOTALL)
# Encoding all of these dev files would take longer than choosing needs.
_DEV_TEXTS = {"sound_chat": 200, "chatprotect": 500}


class Labelled(NamedTuple):
    graph: DocumentGraph
    faulty: frozenset[int] = frozenset()


def _labelled(
    space: Workspace, texts: Sequence[tuple[str, str, Sequence[tuple[int, int]]]]
) -> list[Labelled]:
    """From each text, its question, and the characters of its faults. It is read as a field of a record is."""
    passages = [replace(given_text("", text), contexts=context_of(question)) for text, question, _ in texts]
    found = []
    for passage, document, (_, _, spans) in zip(passages, space.parser.parse(passages), texts, strict=True):
        places = (passage.source_map.span(sentence.start, sentence.end) for sentence in document.sentences)
        faulty = (i for i, (a, b) in enumerate(places) if any(a < end and start < b for start, end in spans))
        found.append(Labelled(space.link("starter")(document), frozenset(faulty)))
    return found


def _rows(space: Workspace, name: str, part: str) -> list[dict]:
    rows = records(space.corpus(f"{name}/{part}"))
    return Random(0).sample(rows, _DEV_TEXTS[name]) if part == "dev" and name in _DEV_TEXTS else rows


def everyday(space: Workspace, part: str) -> list[tuple[str, Labelled, Labelled]]:
    """Each text's kind of fault, its sound version and its faulty one."""
    kinds, texts = [], []
    for entry in (
        Path(__file__).with_name(f"everyday-{part}.txt").read_text(encoding="utf-8").split("\n=== ")[1:]
    ):
        title, _, text = entry.strip().partition("\n")
        choice = _CHOICE.search(text)
        kinds.append(title.rpartition(": ")[2])
        span = choice.start(), choice.start() + max(1, len(choice[2].rstrip()))
        texts += [(_CHOICE.sub(r"\1", text), "", []), (_CHOICE.sub(r"\2", text), "", [span])]
    found = _labelled(space, texts)
    return list(zip(kinds, found[::2], found[1::2], strict=True))


def sound(space: Workspace, part: str) -> dict[str, list[DocumentGraph]]:
    """By genre."""
    rows, genres = [*_rows(space, "sound_prose", part), *_rows(space, "sound_chat", part)], defaultdict(list)
    texts = _labelled(space, [(row["text"], row.get("prompt", ""), []) for row in rows])
    for row, (graph, _) in zip(rows, texts, strict=True):
        genres[row["genre"]] += [graph] if len(graph) > 1 else []
    return dict(sorted(genres.items()))


def marked(space: Workspace, name: str, parts: Sequence[str], kinds: Collection[str]) -> list[Labelled]:
    """With the sentences that people marked as one of these kinds."""
    rows = [row for part in parts for row in _rows(space, name, part)]
    spans = ([(f["start"], f["end"]) for f in row["faults"] if f["kind"] in kinds] for row in rows)
    texts = [(row["text"], row.get("question", ""), some) for row, some in zip(rows, spans, strict=True)]
    return [text for text in _labelled(space, texts) if len(text.graph) > 1]
