"""Pronoun resolution, and the edges that it gives a graph.

It is done afresh for each order of the sentences, from the stored markables, and so needs no spaCy.
"""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...graph import WINDOW, Document, DocumentGraph, Edges, Mention
from . import rules
from .candidates import Candidate, Lexicon, find_candidates
from .mentions import Kind
from .ranker import Ranker, key_probabilities

MODEL_FILE = Path(__file__).parents[2] / "data" / "pronouns.json"
# The rules look at this many markables before and after a pronoun.
_MAX_BEFORE, _MAX_AFTER = 40, 10


class CorefLink(NamedTuple):
    """A pronoun, the nearest earlier mention of the same entity, and the `Phrase.key` of that entity.

    The antecedent is a noun phrase or a pronoun that is itself resolved. Offsets are in each sentence's text.
    """

    sentence: int
    start: int
    end: int
    role: int
    antecedent_sentence: int
    antecedent_start: int
    antecedent_end: int
    key: str


@cache
def load_model() -> tuple[Lexicon, Ranker]:
    stored = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    names, nouns = (
        {word: int(kind) for kind, words in stored[part].items() for word in words.split()}
        for part in Lexicon._fields
    )
    hidden, output = (np.array(stored[part], np.float32) / stored["scale"] for part in ("hidden", "output"))
    return Lexicon(names, nouns), Ranker(hidden, output, stored["across"], stored["within"])


def resolve_pronouns(document: Document) -> list[CorefLink]:
    """The pronouns that can be resolved with confidence, in the order of the text."""
    lexicon, ranker = load_model()
    found = find_candidates(document, lexicon)
    probabilities = key_probabilities(document, found, ranker)
    links: list[CorefLink] = []
    latest: dict[str, Candidate] = {}
    pronoun_keys: dict[Candidate, str] = {}
    persons: set[str] = set()
    for position, one in enumerate(found):
        key = one.key
        if one.kind in (Kind.HE, Kind.SHE):
            for other, probability in probabilities[position].items():
                if probability > (ranker.within if latest[other].sentence == one.sentence else ranker.across):
                    key = other
                    persons.add(key)
        elif one.kind in (Kind.IT, Kind.THEY):
            near = found[max(0, position - _MAX_BEFORE) : position + _MAX_AFTER]
            chosen = rules.antecedent(one, [c for c in near if 0 <= one.sentence - c.sentence <= 1], persons)
            key = (chosen.key or pronoun_keys.get(chosen)) if chosen else None
        if key is None:
            continue
        if one.key is None:
            antecedent = latest[key].sentence, latest[key].start, latest[key].end
            links.append(CorefLink(one.sentence, one.start, one.end, one.role, *antecedent, key))
            pronoun_keys[one] = key
        latest[key] = one
    return links


def cross_sentence_links(graph: DocumentGraph) -> list[CorefLink]:
    """The pronouns whose antecedent is in an earlier sentence, near enough for an edge."""
    links = resolve_pronouns(graph.document)
    return [link for link in links if 0 < link.sentence - link.antecedent_sentence <= WINDOW]


def coreference_edges(graph: DocumentGraph) -> Edges:
    """From an entity's last mention to a pronoun for it: the number of such entities, over the distance."""
    distinct = {(link.sentence, link.antecedent_sentence, link.key) for link in cross_sentence_links(graph)}
    counts = Counter(link[:2] for link in sorted(distinct))
    target, source = np.array(list(counts), np.int64).reshape(-1, 2).T
    return Edges(source, target, np.array(list(counts.values()), float) / (target - source))


def with_pronouns(graph: DocumentGraph) -> DocumentGraph:
    """The graph in which a pronoun or an acronym is a mention of the entity that it refers to."""
    head_nouns: dict[str, str] = {}
    for sentence in graph.sentences:
        for phrase in sentence.phrases:
            nouns = [m.entity for m in sentence.mentions if phrase.start <= m.start < phrase.end]
            head = nouns[-1] if nouns else phrase.key
            head_nouns[phrase.key] = min(head_nouns.get(phrase.key, head), head)
    expanded = {acronym: head_nouns[full] for acronym, full in graph.document.acronyms if full in head_nouns}
    added = defaultdict(list)
    for link in cross_sentence_links(graph):
        added[link.sentence].append(
            Mention(head_nouns.get(link.key, link.key), link.role, link.start, link.end)
        )
    sentences = []
    for i, sentence in enumerate(graph.sentences):
        mentions = (
            m._replace(entity=expanded.get(m.entity, m.entity)) for m in (*sentence.mentions, *added[i])
        )
        sentences.append(sentence._replace(mentions=tuple(mentions)))
    return replace(graph, document=replace(graph.document, sentences=tuple(sentences)))
