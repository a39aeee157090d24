"""The hand-made features that the default model's RGCNs take: those of sentences, and those of names."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph import SUBJECT, Break, Document, DocumentGraph, Edges, Floats, Ints, KnownPhrase, names
from ..nlp.coreference import coreference_edges
from .rgcn import HORIZON, Relation

SENTENCE_FEATURES, NAME_FEATURES = 28, 31
# A sentence this many places away counts 1/e as much as a neighbour.
_DECAY = 5
# Names within this many sentences are near, and within this many are in context.
_NEAR, NAME_CONTEXT = 1, 10
_SUBSTITUTION_FEATURES = 6


class SentenceFeatures(NamedTuple):
    """What the RGCN is given of a section, besides the context encoder's logits."""

    similarity: Floats  # [sentences, 21]
    other: Floats  # [sentences, 7]: the fast model's log-odds and strength, and the sentence's position
    relations: list[Relation]
    most_similar: Ints  # [sentences]

    @classmethod
    def of(cls, graph: DocumentGraph, vectors: Floats, order_odds: Floats) -> "SentenceFeatures":
        similarity, most_similar = _similarity(graph.document, vectors)
        odds = order_odds.clip(-8, 8)
        other = np.column_stack([odds / 2, np.tanh(odds), _positions(graph.document)])
        return cls(similarity, other, _relations(graph), most_similar)

    @classmethod
    def collate(cls, parts: Sequence["SentenceFeatures"]) -> "SentenceFeatures":
        similarity, other, relations, most_similar = zip(*parts, strict=True)
        sizes = [len(rows) for rows in similarity]
        joined = Relation.collate(relations, sizes)
        return cls(np.vstack(similarity), np.vstack(other), joined, np.concatenate(most_similar))


def _relations(graph: DocumentGraph) -> list[Relation]:
    """One and two sentences apart, common entity, knowledge and coreference, each in both directions."""
    index = np.arange(len(graph))
    adjacent = [Edges(index[:-step], index[step:], np.ones(len(index[step:]))) for step in (1, 2)]
    weighted = [graph.entity_edges("unweighted"), graph.knowledge_edges(), coreference_edges(graph)]
    relations = []
    for number, (source, target, weight) in enumerate(adjacent + weighted):
        near = target - source <= HORIZON
        for start, end in (source[near], target[near]), (target[near], source[near]):
            # However many facts are loaded, a sentence's edges weigh less than 1 together.
            total = 1 + np.bincount(end, weight[near], len(graph))[end] if number >= len(adjacent) else 1
            relations.append(Relation(start, end, weight[near] / total))
    return relations


def _cosines(vectors: Floats, others: Floats) -> Floats:
    return np.asarray((vectors * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6))


def _word_overlap(document: Document) -> Floats:
    """[sentences, 4]: overlap of stems with what precedes and follows, of bigrams, and the number of new names."""
    words = [[word.lower() for word in s.tokens if word[0].isalnum()] for s in document.sentences]
    stems = [{word[:5] for word in row if len(word) > 3} for row in words]
    bigrams = [set(pairwise(row)) for row in words]
    rows = []
    for i, sentence in enumerate(document.sentences):
        first = max(0, i - HORIZON)
        before, after = set().union(*stems[first:i]), set().union(*stems[i + 1 : i + 1 + HORIZON])
        proper = {p.key.split()[-1][:5].lower() for p in sentence.phrases if p.proper}
        copied = max((len(bigrams[i] & earlier) for earlier in bigrams[first:i]), default=0)
        size = len(stems[i]) + 1
        given, taken_up = len(stems[i] & before) / size, len(stems[i] & after) / size
        new_names = sum(len(name) > 3 for name in proper - before - after)
        rows.append([given, taken_up, copied / (len(bigrams[i]) + 1), new_names])
    return np.asarray(np.array(rows).clip(max=3) * [2, 2, 2, 0.5])


def _similarity(document: Document, vectors: Floats) -> tuple[Floats, Ints]:
    """[sentences, 21] cosines and overlaps with the context, or 0; and the most similar earlier sentence."""
    size = len(vectors)
    back, ahead = np.zeros((2, size, HORIZON))
    before, after = np.zeros((2, *vectors.shape))
    for step in range(1, min(HORIZON, size - 1) + 1):
        back[step:, step - 1] = ahead[:-step, step - 1] = (vectors[step:] * vectors[:-step]).sum(1)
        before[step:] += np.exp(-step / _DECAY) * vectors[:-step]
        after[:-step] += np.exp(-step / _DECAY) * vectors[step:]
    paragraphs = np.array(document.paragraphs())
    totals = np.zeros((paragraphs[-1] + 1, vectors.shape[1]))
    np.add.at(totals, paragraphs, vectors)
    near = _cosines(vectors, before + after)
    usual = (near.sum() - near) / max(1, size - 1)
    cosines = [
        _cosines(vectors, vectors.sum(0) - vectors),
        _cosines(vectors, totals[paragraphs] - vectors),
        *(_cosines(vectors, side) for side in (before, after)),
        *(near, usual, near - usual),
        *(back[:, 0], back[:, 1], back.max(1), ahead[:, 0], ahead[:, 1], ahead.max(1)),
        # How well its neighbours would join without it, and how alike are the two halves that it stands between.
        np.append(back[1:, 1], 0),
        _cosines(before / np.linalg.norm(before, axis=1, keepdims=True).clip(1e-6), after),
        (back.max(1) - 0.6).clip(0) * 2,
        np.maximum(back.max(1), ahead.max(1)),
    ]
    most_similar = (np.arange(size) - 1 - back.argmax(1)).clip(0)
    return np.column_stack([4 * np.array(cosines).T, _word_overlap(document)]), most_similar


def _positions(document: Document) -> Floats:
    """[sentences, 5]: whether each is the first or the last, opens or closes a paragraph, and its length."""
    index = np.arange(len(document.sentences))
    opens = (np.array(document.layout()) != Break.NONE) & (index > 0)
    lengths = np.log([min(len(sentence.tokens), 60) / 20 for sentence in document.sentences])
    return np.column_stack([index == 0, index == index[-1], opens, np.roll(opens, -1), lengths])


class NameGraph(NamedTuple):
    """A node for each distinct name that the knowledge base knows.

    A name that a fact relates to another here is never a suspect. Nor is any name in a text of which the base knows
    nothing else. So without facts, no score changes.
    """

    keys: list[str]
    places: list[int]  # the sentence where each first comes
    features: Floats  # [names, NAME_FEATURES]
    suspect: NDArray[np.bool_]  # [names]
    relations: list[Relation]  # related by a fact, in one sentence, in context


def _entity_features(known: KnownPhrase) -> list[float]:
    return [
        *(known.exact, len(known.entities) > 1, math.log1p(known.facts) / 2, known.facts == 1),
        *(bool(known.tied), math.log1p(len(known.tied)), 2 * known.nearness, known.absent),
        *(bool(known.rivalry), *(known.rivalry or [0] * _SUBSTITUTION_FEATURES)),
    ]


def _averaged(pairs: NDArray[np.bool_]) -> Relation:
    node, other = np.nonzero(pairs & ~np.eye(len(pairs), dtype=bool))
    return Relation(other, node, 1 / (1 + np.bincount(node, minlength=len(pairs))[node]))


def name_graph(graph: DocumentGraph, span: range) -> NameGraph:
    """The names in these sentences that the knowledge base knows."""
    sentences = [graph.sentences[i] for i in span]
    where: defaultdict[str, list[int]] = defaultdict(list)
    subjects = set()
    for i, sentence in zip(span, sentences, strict=True):
        for phrase in sentence.all_phrases():
            if phrase.proper and phrase.key in graph.known_names and where[phrase.key][-1:] != [i]:
                where[phrase.key].append(i)
                subjects |= {phrase.key} if phrase.role == SUBJECT else set()
    keys = list(where)
    known, places = [graph.known_names[key] for key in keys], np.array([where[key][0] for key in keys], int)
    words = Counter(word for s in sentences for word in {token.lower() for token in s.tokens})
    linked = {key for link in graph.links for key in link[:2]}
    on_path = {key for link in graph.links if link.via and where.keys() >= set(link[:2]) for key in link[:2]}
    is_tied, absent = np.array([bool(k.tied) for k in known], bool), np.array([k.absent for k in known])
    apart = np.abs(places[:, None] - places)
    others = ~np.eye(len(keys), dtype=bool)
    coverage = []
    for reach in _NEAR, NAME_CONTEXT:
        near = (apart <= reach) & others
        total, related = near.sum(1), (near & is_tied).sum(1)
        # Where the text mentions all that the base has on its other names, a missing neighbour means more.
        mentioned = (near & is_tied) @ (1 - absent) / (related + 0.5)
        coverage += [mentioned, related / (total + 0.5), np.log1p(related) / 2, np.log1p(total - related) / 2]
    rows = [
        [
            *_entity_features(found),
            *(len(where[key]) > 1, " " in key, key in subjects, key in linked, key in on_path),
            *(words[names.head(key)] > 1, words[key.partition(" ")[0]] > 1, any(map(str.isdigit, key))),
        ]
        for key, found in zip(keys, known, strict=True)
    ]
    number = {key: i for i, key in enumerate(keys)}
    tied = np.zeros(apart.shape, bool)
    for i, found in enumerate(known):
        tied[i, [number[key] for key in found.tied if key in number]] = True
    # A fact about another name, in words that this sentence uses, is evidence even with no related names.
    said = np.array([bool(k.rivalry and k.rivalry[0] and max(k.rivalry[1:3])) for k in known], bool)
    suspect = ~is_tied & ((coverage[-2] > 0) | said)
    features = np.column_stack(
        [np.array(rows, float).reshape(len(keys), NAME_FEATURES - len(coverage)), *coverage]
    )
    relations = [_averaged(pairs) for pairs in (tied, apart == 0, apart <= NAME_CONTEXT)]
    return NameGraph(keys, places.tolist(), features, suspect, relations)
