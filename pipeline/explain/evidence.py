"""What ties each sentence to earlier ones: the nouns that it repeats, and the facts behind its links."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..graph import WINDOW, DocumentGraph, Link, Sentence
from .results import Evidence

# From pairs of entity names to the facts between them: subject, predicate, object and source, best first.
# A row may also have `labels`, which gives the words for those of its names that are opaque ids.
FactFinder = Callable[[Sequence[tuple[str, str]]], Sequence[Mapping[str, Any]]]
# A large base links a sentence to dozens of phrases far back, which explain nothing.
_LINKS_A_SENTENCE, _FACTS_A_LINK = 10, 3
_TRIPLE = ("subject", "predicate", "object")
ALSO_CALLED = "is also called"


class Bridge(NamedTuple):
    """A link from a sentence's phrase `key` back to the nearest sentence with `earlier_key`."""

    earlier: int
    earlier_key: str
    key: str
    facts: list[Evidence]
    via: str | None


def shared_entities(graph: DocumentGraph) -> list[dict[str, int]]:
    """For each sentence, the nearest earlier sentence that has each of its entities."""
    last: dict[str, int] = {}
    found = []
    for i, sentence in enumerate(graph.sentences):
        entities = [mention.entity for mention in sentence.mentions]
        found.append({entity: last[entity] for entity in entities if entity in last})
        last.update(dict.fromkeys(entities, i))
    return found


def spelling(sentence: Sentence, key: str) -> str:
    return next(sentence.text[p.start : p.end] for p in sentence.all_phrases() if p.key == key)


def labelled(find: FactFinder, label_of: Callable[[str], str]) -> FactFinder:
    return lambda pairs: [
        {**row, "labels": {row[part]: label_of(row[part]) for part in _TRIPLE if isinstance(row[part], str)}}
        for row in find(pairs)
    ]


def _facts(
    links: Sequence[Link], find: FactFinder | None
) -> dict[Link, tuple[list[dict[str, Any]], str | None]]:
    """Each link's facts and the entity that it goes through, as they are shown."""
    pairs = sorted({pair for link in links for pair in link.entities if pair[0] != pair[1]})
    stored = defaultdict(list)
    labels: dict[str | None, str] = {}
    for row in find(pairs) if find and pairs else ():
        stored[frozenset((row["subject"], row["object"]))].append(row)
        labels |= row.get("labels", {})
    found = {}
    for link in links:
        rows = [
            row
            for one, other in link.entities
            if one != other
            for row in stored.get(frozenset((one, other)), [{"subject": one, "object": other}])[
                : 1 if link.via else None
            ]
        ]
        shown = [
            {part: labels.get(row.get(part), row.get(part)) for part in _TRIPLE}
            | {"source": row.get("source")}
            for row in rows[:_FACTS_A_LINK]
        ]
        found[link] = shown, labels.get(link.via, link.via)
    return found


def bridges(graph: DocumentGraph, find: FactFinder | None) -> list[list[Bridge]]:
    """For each sentence, its links to earlier ones: the nearest first, and then the most related."""
    partners = defaultdict(list)
    for link in sorted(graph.links, key=lambda link: -link.relatedness):
        partners[link.first].append((link.second, link))
        partners[link.second].append((link.first, link))
    last: dict[str, int] = {}
    reached = []
    for i, sentence in enumerate(graph.sentences):
        keys = list(dict.fromkeys(phrase.key for phrase in sentence.all_phrases()))
        earlier_links = [
            (last[other], other, key, link)
            for key in keys
            for other, link in partners[key]
            if other in last and i - last[other] <= WINDOW
        ]
        reached.append(
            sorted(earlier_links, key=lambda found: (-found[0], -found[3].relatedness))[:_LINKS_A_SENTENCE]
        )
        last.update(dict.fromkeys(keys, i))
    facts = _facts(list({link: None for back in reached for *_, link in back}), find)

    def bridge(sentence: Sentence, earlier: int, other: str, key: str, link: Link) -> Bridge:
        before, phrase = spelling(graph.sentences[earlier], other), spelling(sentence, key)
        rows, via = facts[link]
        # Two names of one thing are tied by an alias, or by what the text itself says.
        rows = rows or [{"subject": before, "predicate": ALSO_CALLED, "object": phrase, "source": None}]
        found = [Evidence(earlier=earlier, earlier_phrase=before, phrase=phrase, **row) for row in rows]
        return Bridge(earlier, other, key, found, via)

    return [[bridge(s, *found) for found in back] for s, back in zip(graph.sentences, reached, strict=True)]
