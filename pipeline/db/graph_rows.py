"""A document's graph as the parameters of the statements that write it."""

from collections.abc import Iterator
from typing import Any

from ..graph import ROLE_NAMES, DocumentGraph, Edges, record
from ..nlp.coreference import cross_sentence_links
from .database import Row

Rows = Iterator[tuple[Any, ...]]


def _edges(edges: Edges) -> Rows:
    return zip(*(column.tolist() for column in edges), strict=True)


def graph_parts(graph: DocumentGraph, projection: str, distance: bool) -> dict[str, Rows]:
    """The nodes and the relationships, which refer to sentences and phrases by their places in these lists."""
    texts = graph.document.phrase_texts()
    place = {key: i for i, key in enumerate(texts)}
    matches = {(place[known.key], name) for known in graph.known for name in known.entities}
    return {
        "sentences": ((i, s.text, s.start, s.end) for i, s in enumerate(graph.sentences)),
        "phrases": iter(texts.items()),
        "mentions": (
            (i, place[key], ROLE_NAMES[role])
            for i, sentence in enumerate(graph.sentences)
            for key, role in sentence.phrase_roles().items()
        ),
        "entity_edges": _edges(graph.entity_edges(projection, distance=distance)),
        "knowledge_edges": _edges(graph.knowledge_edges()),
        "references": (
            (r.antecedent_sentence, r.sentence, r.key, graph.sentences[r.sentence].text[r.start : r.end])
            for r in cross_sentence_links(graph)
        ),
        "links": (
            (place[link.first], place[link.second], link.relatedness, link.facts, link.via)
            for link in graph.links
        ),
        "matches": iter(sorted(matches)),
    }


def graph_rows(graph: DocumentGraph, projection: str, distance: bool) -> Row:
    parts = graph_parts(graph, projection, distance)
    return {"json": record.to_json(graph), **{name: list(rows) for name, rows in parts.items()}}
