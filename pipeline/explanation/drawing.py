"""What the page needs to draw one document, as plain JSON values."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..graph import WINDOW, DocumentGraph
from ..methods.base import incoming_weight
from .evidence import Bridge
from .results import ExplainedSentence


def _arcs(graph: DocumentGraph, row: ExplainedSentence, bridges: Sequence[Bridge]) -> list[dict[str, object]]:
    """Only the edges back to where a noun or phrase was last seen: the rest would bury them."""
    roles = graph.sentences[row.index].entity_roles()
    arcs: list[dict[str, object]] = []
    for earlier in sorted({i for i in row.entities.values() if row.index - i <= WINDOW}, reverse=True):
        common = sorted(roles.keys() & graph.sentences[earlier].entity_roles().keys())
        arcs.append({"kind": "entity", "from": earlier, "to": row.index, "entities": common})
    links = defaultdict(list)
    for earlier, earlier_key, key, facts in bridges:
        links[earlier].append(
            {
                "keys": [earlier_key, key],
                "phrases": [facts[0].earlier_phrase, facts[0].phrase],
                "facts": [[fact.subject, fact.predicate, fact.object, fact.source] for fact in facts],
            }
        )
    return arcs + [
        {"kind": "knowledge", "from": i, "to": row.index, "links": found} for i, found in links.items()
    ]


def drawing(
    graph: DocumentGraph, rows: Sequence[ExplainedSentence], bridges: Sequence[Sequence[Bridge]]
) -> dict[str, Any]:
    linked = {key for link in graph.links for key in (link.first, link.second)}
    return {
        "sentences": [
            {
                "text": row.text,
                "strength": row.strength,
                "weight": round(weight, 2),
                "note": row.note,
                "fault": row.fault,
                "nouns": [[m.entity, m.start, m.end, m.role] for m in sentence.mentions],
                "phrases": [[p.key, p.start, p.end] for p in sentence.phrases if p.key in linked],
            }
            for row, sentence, weight in zip(
                rows, graph.sentences, incoming_weight(graph).tolist(), strict=True
            )
        ],
        "arcs": [arc for row, back in zip(rows, bridges, strict=True) for arc in _arcs(graph, row, back)],
    }
