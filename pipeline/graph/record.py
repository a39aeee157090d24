"""A DocumentGraph as JSON: the form that Neo4j and the exported files keep, so that it is read back whole."""

import json

from .document import Break, Document, Link, Mention, Phrase, Sentence
from .sentence_graph import DocumentGraph


def to_json(graph: DocumentGraph) -> str:
    record = {"id": graph.document.id, "sentences": graph.sentences, "links": graph.links}
    layout = {"breaks": graph.document.breaks} if graph.document.breaks else {}
    return json.dumps({**record, **layout}, separators=(",", ":"))


def from_json(encoded: str | bytes) -> DocumentGraph:
    record = json.loads(encoded)
    sentences = tuple(
        Sentence(
            text,
            start,
            end,
            tuple(tokens),
            tuple(map(Mention._make, nouns)),
            tuple(map(Phrase._make, phrases)),
        )
        for text, start, end, tokens, nouns, phrases in record["sentences"]
    )
    links = tuple(
        Link(first, second, relatedness, facts, tuple((a, b) for a, b in entities))
        for first, second, relatedness, facts, entities in record["links"]
    )
    breaks = tuple(map(Break, record.get("breaks", ())))
    return DocumentGraph(Document(record["id"], sentences, breaks), links)
