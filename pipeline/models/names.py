"""The RGCN that finds a name which the knowledge base does not tie to the text, and its features."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from ..graph import SUBJECT, DocumentGraph, Floats, KnownPhrase, names
from ..runtime import cancellation
from .rgcn import Relation, RGCNLayer
from .verdicts import Misfit

NAME_FEATURES, _SUBSTITUTION_FEATURES = 31, 6
# Names within this many sentences are near, and within this many are in context.
_NEAR, NAME_CONTEXT = 1, 10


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


class NameRGCN(nn.Module):
    """The log-odds that each name was put in by mistake, less those at which it is marked."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.nodes = nn.Linear(NAME_FEATURES, width)
        self.convolution = RGCNLayer(width, 3)
        self.output = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, names: NameGraph) -> Tensor:
        """[names]"""
        nodes = nn.functional.gelu(self.nodes(self.nodes.weight.new_tensor(names.features)))
        logits: Tensor = self.output(nodes + self.convolution(nodes, names.relations))
        return logits[:, 0]

    def misfits(self, graph: DocumentGraph) -> dict[int, Misfit]:
        """For each sentence that has one, its most suspect name. A long text is taken a span at a time."""
        worst: dict[int, Misfit] = {}
        for start in range(0, len(graph) if graph.known_names else 0, 3 * NAME_CONTEXT):
            cancellation.checkpoint()
            end = start + 3 * NAME_CONTEXT
            span = range(len(graph))[max(0, start - NAME_CONTEXT) : end + NAME_CONTEXT]
            names = name_graph(graph, span)
            if not names.suspect.any():
                continue
            odds = self(names).clip(max=5).exp().tolist()
            for i in sorted(np.flatnonzero(names.suspect), key=odds.__getitem__):
                if start <= names.places[i] < end:
                    worst[names.places[i]] = Misfit(names.keys[i], odds[i])
        return worst
