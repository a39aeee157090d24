"""A DocumentGraph as JSON: the form that Neo4j and the exported files keep, so that it is read back whole.

Every field has a name, so a record may lack one that has a default. Rows are kept as columns, which is shorter.
Referents, which are many and all numbers, are one flat list.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from .document import Break, Document, Known, Link, Mention, Phrase, Sentence
from .referents import flattened, unflattened
from .sentence_graph import DocumentGraph

FORMAT = 2
Part = TypeVar("Part", Mention, Phrase, Link, Known)
# Format 1 kept each row as a list, in these orders.
_POSITIONS = {
    "sentences": ("text", "start", "end", "tokens", "mentions", "phrases"),
    "mentions": ("entity", "role", "start", "end"),
    "phrases": ("key", "role", "start", "end", "proper"),
    "links": ("first", "second", "relatedness", "facts", "entities"),
}


def _columns(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, Sequence[object]]:
    return dict(zip(names, zip(*rows, strict=True), strict=False))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _rows(kind: type[Part], columns: Mapping[str, Sequence[Any]]) -> tuple[Part, ...]:
    return tuple(
        kind(**dict(zip(columns, row, strict=True)))
        for row in zip(*map(_frozen, columns.values()), strict=True)
    )


def to_record(graph: DocumentGraph) -> dict[str, Any]:
    sentences = [
        sentence._asdict()
        | {
            "mentions": _columns(Mention._fields, sentence.mentions),
            "phrases": _columns(Phrase._fields, sentence.phrases),
            "spotted": _columns(Phrase._fields, sentence.spotted),
            "referents": flattened(sentence.referents),
        }
        for sentence in graph.sentences
    ]
    return {
        "format": FORMAT,
        "id": graph.document.id,
        "sentences": sentences,
        "breaks": graph.document.breaks,
        "acronyms": graph.document.acronyms,
        "links": _columns(Link._fields, graph.links),
        "known": _columns(Known._fields, graph.known),
    }


def _named(old: Mapping[str, Any]) -> dict[str, Any]:
    """A record of format 1, in format 2."""
    sentences = [dict(zip(_POSITIONS["sentences"], row, strict=True)) for row in old["sentences"]]
    for sentence in sentences:
        for part in "mentions", "phrases":
            sentence[part] = _columns(_POSITIONS[part], sentence[part])
    return {"breaks": (), **old, "sentences": sentences, "links": _columns(_POSITIONS["links"], old["links"])}


def _sentence(fields: dict[str, Any]) -> Sentence:
    mentions, phrases = _rows(Mention, fields["mentions"]), _rows(Phrase, fields["phrases"])
    tokens, referents = tuple(fields["tokens"]), unflattened(fields.get("referents", ()))
    sentence = Sentence(**fields)._replace(
        tokens=tokens, mentions=mentions, phrases=phrases, referents=referents
    )
    return sentence._replace(spotted=_rows(Phrase, fields.get("spotted", {})))


def from_record(record: Mapping[str, Any]) -> DocumentGraph:
    if "format" not in record:
        record = _named(record)
    sentences, breaks = tuple(map(_sentence, record["sentences"])), tuple(map(Break, record["breaks"]))
    document = Document(record["id"], sentences, breaks, _frozen(record.get("acronyms", ())))
    return DocumentGraph(document, _rows(Link, record["links"]), _rows(Known, record.get("known", {})))


def to_json(graph: DocumentGraph) -> str:
    return json.dumps(to_record(graph), separators=(",", ":"))


def from_json(encoded: str | bytes) -> DocumentGraph:
    return from_record(json.loads(encoded))
