"""A DocumentGraph as JSON: the form that Neo4j and the exported files keep, so that it is read back whole.

Every field has a name, so a record may lack one that has a default. Rows are kept as columns, which is shorter.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from .document import Break, Document, KnownPhrase, Link, Markable, Mention, Phrase, Sentence
from .sentence_graph import DocumentGraph

FORMAT = 2
Row = TypeVar("Row", Mention, Phrase, Link, KnownPhrase)


def _columns(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, Sequence[object]]:
    return dict(zip(names, zip(*rows, strict=True), strict=False))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


def _rows(kind: type[Row], columns: Mapping[str, Sequence[Any]]) -> tuple[Row, ...]:
    rows = zip(*map(_tuples, columns.values()), strict=True)
    return tuple(kind(**dict(zip(columns, row, strict=True))) for row in rows)


def to_record(graph: DocumentGraph) -> dict[str, Any]:
    sentences = [
        {
            "text": sentence.text,
            "start": sentence.start,
            "end": sentence.end,
            "tokens": sentence.tokens,
            "mentions": _columns(Mention._fields, sentence.mentions),
            "phrases": _columns(Phrase._fields, sentence.phrases),
            # Markables are many and all numbers, so they make one flat list.
            "referents": [number for markable in sentence.markables for number in markable],
            "spotted": _columns(Phrase._fields, sentence.detected),
        }
        for sentence in graph.sentences
    ]
    return {
        "format": FORMAT,
        "id": graph.document.id,
        "sentences": sentences,
        "breaks": graph.document.breaks,
        "acronyms": graph.document.acronyms,
        "headings": graph.document.headings,
        "contexts": graph.document.contexts,
        "skipped": graph.document.skipped,
        "links": _columns(Link._fields, graph.links),
        "known": _columns(KnownPhrase._fields, graph.known),
    }


def _from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 kept each row as a list."""
    keys = "text", "start", "end", "tokens", "mentions", "phrases"
    sentences = [dict(zip(keys, row, strict=True)) for row in old["sentences"]]
    for sentence in sentences:
        sentence["mentions"] = _columns(("entity", "role", "start", "end"), sentence["mentions"])
        sentence["phrases"] = _columns(("key", "role", "start", "end", "proper"), sentence["phrases"])
    links = _columns(("first", "second", "relatedness", "facts", "entities"), old["links"])
    return {"breaks": (), **old, "sentences": sentences, "links": links}


def _sentence(fields: Mapping[str, Any]) -> Sentence:
    numbers, width = fields.get("referents", ()), len(Markable._fields)
    markables = tuple(Markable(*numbers[i : i + width]) for i in range(0, len(numbers), width))
    mentions, phrases = _rows(Mention, fields["mentions"]), _rows(Phrase, fields["phrases"])
    tokens, detected = tuple(fields["tokens"]), _rows(Phrase, fields.get("spotted", {}))
    return Sentence(
        fields["text"], fields["start"], fields["end"], tokens, mentions, phrases, markables, detected
    )


def from_record(record: Mapping[str, Any]) -> DocumentGraph:
    if "format" not in record:
        record = _from_format_1(record)
    sentences, breaks = tuple(map(_sentence, record["sentences"])), tuple(map(Break, record["breaks"]))
    optional = {
        name: _tuples(record.get(name, ())) for name in ("acronyms", "headings", "contexts", "skipped")
    }
    document = Document(record["id"], sentences, breaks, **optional)
    return DocumentGraph(document, _rows(Link, record["links"]), _rows(KnownPhrase, record.get("known", {})))


def to_json(graph: DocumentGraph) -> str:
    return json.dumps(to_record(graph), separators=(",", ":"))


def from_json(encoded: str | bytes) -> DocumentGraph:
    return from_record(json.loads(encoded))
