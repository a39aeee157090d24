"""What connects each sentence to earlier ones: the entities that it shares, and the facts behind its links."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..graph import WINDOW, DocumentGraph, Link, Sentence
from .results import Evidence

# A large base links a sentence to dozens of phrases far back, which explain nothing.
_MAX_LINKS, _MAX_FACTS_PER_LINK = 10, 3
Fact = Mapping[str, Any]  # subject, predicate, object and source


class FactLookup(NamedTuple):
    """`between` gives the facts between pairs of entities, best first. `label` turns an opaque id into words."""

    between: Callable[[Sequence[tuple[str, str]]], Sequence[Fact]] = lambda _: []
    label: Callable[[str], str] = str


class LinkEvidence(NamedTuple):
    """The facts that link a sentence's phrase `key` back to the nearest sentence with `earlier_key`."""

    earlier: int
    earlier_key: str
    key: str
    facts: list[Evidence]
    via: str | None


def shared_entities(graph: DocumentGraph) -> list[dict[str, int]]:
    """For each sentence, the nearest earlier sentence that has each of its entities."""
    last_seen: dict[str, int] = {}
    shared = []
    for i, sentence in enumerate(graph.sentences):
        entities = [mention.entity for mention in sentence.mentions]
        shared.append({entity: last_seen[entity] for entity in entities if entity in last_seen})
        last_seen.update(dict.fromkeys(entities, i))
    return shared


def surface_form(sentence: Sentence, key: str) -> str:
    return next(sentence.text[p.start : p.end] for p in sentence.all_phrases() if p.key == key)


def _backward_links(graph: DocumentGraph) -> list[list[tuple[int, str, str, Link]]]:
    """For each sentence, (earlier sentence, its key, this one's key, link): nearest, then most related, first."""
    neighbours = defaultdict(list)
    for link in graph.links:
        neighbours[link.first].append((link.second, link))
        neighbours[link.second].append((link.first, link))
    last_seen: dict[str, int] = {}
    links = []
    for i, sentence in enumerate(graph.sentences):
        keys = dict.fromkeys((phrase.key for phrase in sentence.all_phrases()), i)
        candidates = [
            (last_seen[other], other, key, link)
            for key in keys
            for other, link in neighbours[key]
            if other in last_seen and i - last_seen[other] <= WINDOW
        ]
        links.append(sorted(candidates, key=lambda found: (-found[0], -found[3].relatedness))[:_MAX_LINKS])
        last_seen |= keys
    return links


def link_evidence(graph: DocumentGraph, lookup: FactLookup | None) -> list[list[LinkEvidence]]:
    """For each sentence, its links to earlier ones. With no `lookup`, a fact names only its two entities."""
    between, label = lookup or FactLookup()
    links = _backward_links(graph)
    pairs = sorted({(a, b) for back in links for *_, link in back for a, b in link.entities if a != b})
    stored = defaultdict(list)
    for fact in between(pairs) if pairs else ():
        a, b = fact["subject"], fact["object"]
        stored[frozenset((a, b))].append((a, fact["predicate"], b, fact["source"]))

    def evidence(sentence: Sentence, earlier: int, earlier_key: str, key: str, link: Link) -> LinkEvidence:
        before, phrase = surface_form(graph.sentences[earlier], earlier_key), surface_form(sentence, key)
        row = partial(Evidence, earlier=earlier, earlier_phrase=before, phrase=phrase)
        hops = [stored[frozenset((a, b))] or [(a, None, b, None)] for a, b in link.entities if a != b]
        facts = [fact for hop in hops for fact in (hop[:1] if link.via else hop)]
        rows = []
        for a, predicate, b, source in facts[:_MAX_FACTS_PER_LINK]:
            shown = label(predicate) if isinstance(predicate, str) else predicate
            rows.append(row(subject=label(a), predicate=shown, object=label(b), source=source))
        # Two names of one thing are linked by an alias, or by what the text itself says.
        rows = rows or [row(subject=before, predicate="is also called", object=phrase, source=None)]
        return LinkEvidence(earlier, earlier_key, key, rows, link.via and label(link.via))

    return [[evidence(s, *link) for link in back] for s, back in zip(graph.sentences, links, strict=True)]
