"""What the page needs to draw one document, as plain JSON values."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..graph import WINDOW, DocumentGraph
from ..models.base import Mark, incoming_weight
from ..nlp.coreference import cross_sentence_links
from ..readers import Passage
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
    for earlier, earlier_key, key, facts, via in bridges:
        links[earlier].append(
            {
                "keys": [earlier_key, key],
                "phrases": [facts[0].earlier_phrase, facts[0].phrase],
                "via": via,
                "facts": [[fact.subject, fact.predicate, fact.object, fact.source] for fact in facts],
            }
        )
    return arcs + [
        {"kind": "knowledge", "from": i, "to": row.index, "links": found} for i, found in links.items()
    ]


def _pronoun_arcs(graph: DocumentGraph) -> list[dict[str, object]]:
    """Each pair has the spans of the earlier mention and of the pronoun, and the name of what both stand for."""
    names, pairs = graph.document.phrase_texts(), defaultdict(list)
    for r in cross_sentence_links(graph):
        spans = [[r.antecedent_start, r.antecedent_end], [r.start, r.end]]
        pairs[r.antecedent_sentence, r.sentence].append({"spans": spans, "name": names.get(r.key, r.key)})
    return [{"kind": "pronoun", "from": i, "to": k, "pairs": found} for (i, k), found in pairs.items()]


def _headings(passage: Passage | None, rows: Sequence[ExplainedSentence]) -> list[tuple[int, int, str]]:
    """The sentence that each stands before, its level and its text."""
    starts = [row.start for row in rows]
    return [(bisect_left(starts, h.offset), h.level, h.text) for h in (passage.headings if passage else ())]


def _causes(rows: Sequence[ExplainedSentence], intruders: set[int]) -> dict[int, int]:
    """A model that names no faults marks an intruder and also the sentence after it. The first is the cause."""
    causes: dict[int, int] = {}
    for i in sorted(intruders):
        if i not in causes and rows[i + 1].weak:
            causes[i + 1] = i
    return causes


def drawing(
    graph: DocumentGraph,
    rows: Sequence[ExplainedSentence],
    bridges: Sequence[Sequence[Bridge]],
    passage: Passage | None,
    intruders: set[int],
    marks: Sequence[Mark],
) -> dict[str, Any]:
    linked = {key for link in graph.links for key in (link.first, link.second)}
    causes, weights = _causes(rows, intruders), incoming_weight(graph).tolist()
    doubted = {(mark.index, mark.name) for mark in marks}
    arcs = [arc for row, back in zip(rows, bridges, strict=True) for arc in _arcs(graph, row, back)]
    return {
        "sentences": [
            {
                "text": row.text,
                "strength": row.strength,
                "weight": round(weight, 2),
                "note": None if row.index in causes else row.note,
                "cause": causes.get(row.index),
                "fault": row.fault,
                "paragraph": row.paragraph,
                "line": row.line,
                "page": row.page,
                "nouns": [[m.entity, m.start, m.end, m.role] for m in sentence.mentions],
                "phrases": [[p.key, p.start, p.end] for p in sentence.all_phrases() if p.key in linked],
                "doubted": [
                    [p.start, p.end] for p in sentence.all_phrases() if (row.index, p.key) in doubted
                ],
            }
            for row, sentence, weight in zip(rows, graph.sentences, weights, strict=True)
        ],
        "headings": _headings(passage, rows),
        "arcs": _pronoun_arcs(graph) + arcs,
    }
