"""The HTML report: the data that its script draws, and the renderer that all the product's pages share."""

import base64
import hashlib
import html
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..graph import WINDOW, DocumentGraph
from ..models.base import Mark, incoming_weight
from ..nlp.coreference import cross_sentence_links
from ..readers import Passage
from .evidence import LinkEvidence
from .results import ExplainedSentence, Explanation

_PACKAGE = Path(__file__).parents[1]


def render(template: str, **values: object) -> str:
    """Paths start at the package. Each template extends base.html, which inlines its styles and scripts."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["read"] = lambda path: (_PACKAGE / path).read_text(encoding="utf-8")
    environment.filters["sha256"] = lambda text: base64.b64encode(
        hashlib.sha256(text.encode()).digest()
    ).decode()
    return environment.get_template(template).render(values)


def report(explanations: Iterable[Explanation]) -> str:
    """Users' text enters only as JSON, which the script sets as text."""
    return render("explain/assets/report.html", documents=list(map(page_json, explanations)))


def notebook_frame(explanation: Explanation) -> str:
    """The report in a sandboxed frame, so that neither a notebook nor another report can affect it."""
    height = min(760, 340 + 70 * len(explanation.sentences))
    return (
        f'<iframe title="Coherence report" sandbox="allow-scripts" width="100%" height="{height}" '
        f'style="border:0" srcdoc="{html.escape(report([explanation]))}"></iframe>'
    )


def page_json(explanation: Explanation) -> dict[str, Any]:
    """One document as the scripts take it: its fields, with `page_data` in place of its rows."""
    fields: dict[str, Any] = vars(explanation) | {"sentences": [], "headings": [], "arcs": []}
    data: dict[str, Any] = fields.pop("_page_data") or {}
    return fields | data


def page_data(
    graph: DocumentGraph,
    rows: Sequence[ExplainedSentence],
    links: Sequence[Sequence[LinkEvidence]],
    passage: Passage | None,
    intruders: set[int],
    marks: Sequence[Mark],
) -> dict[str, Any]:
    """What the scripts need from the graph, which an Explanation does not keep."""
    # A model that names no faults marks an intruder and also the next sentence. Only the first is shown as weak.
    causes: dict[int, int] = {}
    for i in sorted(intruders):
        if i not in causes and rows[i + 1].weak:
            causes[i + 1] = i
    linked = {key for link in graph.links for key in (link.first, link.second)}
    doubted = {(mark.index, mark.name) for mark in marks}
    sentences = [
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
            "doubted": [[p.start, p.end] for p in sentence.all_phrases() if (row.index, p.key) in doubted],
        }
        for row, sentence, weight in zip(rows, graph.sentences, incoming_weight(graph).tolist(), strict=True)
    ]
    starts = [row.start for row in rows]
    # Each has the index of the sentence that it stands before.
    headings = [(bisect_left(starts, h.offset), h.level, h.text) for h in passage.headings] if passage else []
    arcs = _pronoun_arcs(graph)
    for row in rows:
        arcs += _entity_arcs(graph, row) + _knowledge_arcs(row.index, links[row.index])
    return {"sentences": sentences, "headings": headings, "arcs": arcs}


def _entity_arcs(graph: DocumentGraph, row: ExplainedSentence) -> list[dict[str, object]]:
    """Only the edges back to where an entity was last seen: the rest would bury them."""
    entities = graph.sentences[row.index].entity_roles().keys()
    earlier = sorted({i for i in row.entities.values() if row.index - i <= WINDOW}, reverse=True)
    shared = {i: sorted(entities & graph.sentences[i].entity_roles().keys()) for i in earlier}
    return [{"kind": "entity", "from": i, "to": row.index, "entities": shared[i]} for i in earlier]


def _knowledge_arcs(index: int, links: Sequence[LinkEvidence]) -> list[dict[str, object]]:
    grouped = defaultdict(list)
    for earlier, earlier_key, key, facts, via in links:
        phrases = [facts[0].earlier_phrase, facts[0].phrase]
        triples = [[fact.subject, fact.predicate, fact.object, fact.source] for fact in facts]
        grouped[earlier].append(
            {"keys": [earlier_key, key], "phrases": phrases, "via": via, "facts": triples}
        )
    return [{"kind": "knowledge", "from": i, "to": index, "links": group} for i, group in grouped.items()]


def _pronoun_arcs(graph: DocumentGraph) -> list[dict[str, object]]:
    """Each pair has the spans of the antecedent and of the pronoun, and the name of what both refer to."""
    names, pairs = graph.document.phrase_texts(), defaultdict(list)
    for r in cross_sentence_links(graph):
        spans = [[r.antecedent_start, r.antecedent_end], [r.start, r.end]]
        pairs[r.antecedent_sentence, r.sentence].append({"spans": spans, "name": names.get(r.key, r.key)})
    return [{"kind": "pronoun", "from": i, "to": k, "pairs": group} for (i, k), group in pairs.items()]
