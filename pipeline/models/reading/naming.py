"""Names that do not belong: a graph network over a document's names, and what the base says of them.

A name that the base does not know is no evidence, and has no node. One that it ties to another name here is never
suspected. Nor is any name in a text of which the base knows nothing else. So without facts, no score changes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...graph import SUBJECT, DocumentGraph, Floats, KnownPhrase, names
from ...runtime import cancellation
from ..rgcn.arrangement import Relation
from ..rgcn.messages import RelationalConvolution

_RIVALRY, _FEATURES, _WIDTH = 6, 31, 32
# Names within this many sentences are near.
_NEAR, _AROUND = 1, 10


class Misfit(NamedTuple):
    """The odds that a name does not belong, where 1 is what it takes to be marked."""

    key: str
    odds: float


class Names(NamedTuple):
    """A node for each distinct name. Those of several documents can be joined."""

    keys: list[str]
    places: list[int]  # the sentence where each first comes
    features: Floats  # [names, _FEATURES]
    suspect: NDArray[np.bool_]
    relations: list[Relation]  # tied by a fact, in one sentence, near

    @classmethod
    def joined(cls, parts: Sequence["Names"]) -> "Names":
        keys, places, features, suspect, relations = zip(*parts, strict=True)
        starts = np.cumsum([0, *map(len, keys[:-1])])
        return cls(
            [key for part in keys for key in part],
            [place for part in places for place in part],
            np.vstack(features),
            np.concatenate(suspect),
            [Relation.joined(same, starts) for same in zip(*relations, strict=True)],
        )


def _of_base(known: KnownPhrase) -> list[float]:
    return [
        *(known.exact, len(known.entities) > 1, math.log1p(known.facts) / 2, known.facts == 1),
        *(bool(known.tied), math.log1p(len(known.tied)), 2 * known.nearness, known.absent),
        *(bool(known.rivalry), *(known.rivalry or [0] * _RIVALRY)),
    ]


def _averaged(pairs: NDArray[np.bool_]) -> Relation:
    node, other = np.nonzero(pairs & ~np.eye(len(pairs), dtype=bool))
    return Relation(other, node, 1 / (1 + np.bincount(node, minlength=len(pairs))[node]))


def names_of(graph: DocumentGraph, stretch: range) -> Names:
    """The names in these sentences that the base knows."""
    sentences = [graph.sentences[i] for i in stretch]
    where: defaultdict[str, list[int]] = defaultdict(list)
    subjects = set()
    for i, sentence in zip(stretch, sentences, strict=True):
        for phrase in sentence.all_phrases():
            if phrase.proper and phrase.key in graph.known_names and where[phrase.key][-1:] != [i]:
                where[phrase.key].append(i)
                subjects |= {phrase.key} if phrase.role == SUBJECT else set()
    keys = list(where)
    known, places = [graph.known_names[key] for key in keys], np.array([where[key][0] for key in keys], int)
    words = Counter(word for s in sentences for word in {token.lower() for token in s.tokens})
    linked = {key: link for link in graph.links for key in (link.first, link.second) if key in where}
    routed = {
        key
        for link in graph.links
        if link.via and link.first in where and link.second in where
        for key in link[:2]
    }
    is_tied, absent = np.array([bool(k.tied) for k in known], bool), np.array([k.absent for k in known])
    apart = np.abs(places[:, None] - places)
    others = ~np.eye(len(keys), dtype=bool)
    cover = []
    for reach in _NEAR, _AROUND:
        near = (apart <= reach) & others
        knowns, tieds = near.sum(1), (near & is_tied).sum(1)
        # Where the text says all that the base has on its other names, a missing neighbour means more.
        said_of_others = (near & is_tied) @ (1 - absent) / (tieds + 0.5)
        cover += [said_of_others, tieds / (knowns + 0.5), np.log1p(tieds) / 2, np.log1p(knowns - tieds) / 2]
    rows = [
        [
            *_of_base(found),
            *(len(where[key]) > 1, " " in key, key in subjects, key in linked, key in routed),
            *(words[names.head(key)] > 1, words[key.partition(" ")[0]] > 1, any(map(str.isdigit, key))),
        ]
        for key, found in zip(keys, known, strict=True)
    ]
    number = {key: i for i, key in enumerate(keys)}
    tied = np.zeros(apart.shape, bool)
    for i, found in enumerate(known):
        tied[i, [number[key] for key in found.tied if key in number]] = True
    # A fact about another name, in words that this sentence uses, is evidence even where nothing else is tied.
    said = np.array([bool(k.rivalry and k.rivalry[0] and max(k.rivalry[1:3])) for k in known], bool)
    suspect = ~is_tied & ((cover[-2] > 0) | said)
    features = np.column_stack([np.array(rows, float).reshape(len(keys), _FEATURES - len(cover)), *cover])
    return Names(
        keys, places.tolist(), features, suspect, list(map(_averaged, (tied, apart == 0, apart <= _AROUND)))
    )


class NameNetwork(nn.Module):
    """The log-odds that each name was put in by mistake, less those at which it is marked."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes = nn.Linear(_FEATURES, _WIDTH)
        self.convolution = RelationalConvolution(_WIDTH, 3)
        self.output = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1)
        )

    def forward(self, found: Names, backend: str = "torch") -> Tensor:
        """[names]"""
        weight = self.nodes.weight
        nodes = nn.functional.gelu(
            self.nodes(torch.as_tensor(found.features, dtype=weight.dtype, device=weight.device))
        )
        nodes = nodes + self.convolution(nodes, np.arange(len(nodes)), found.relations, backend)
        logits: Tensor = self.output(nodes)[:, 0]
        return logits

    @torch.no_grad()
    def misfits(self, graph: DocumentGraph, backend: str = "torch") -> dict[int, Misfit]:
        """For each sentence that has one, its most suspect name. A long text is taken a stretch at a time."""
        worst: dict[int, Misfit] = {}
        for start in range(0, len(graph) if graph.known_names else 0, 3 * _AROUND):
            cancellation.checkpoint()
            judged = range(start, start + 3 * _AROUND)
            found = names_of(graph, range(max(0, start - _AROUND), min(len(graph), judged.stop + _AROUND)))
            if not found.suspect.any():
                continue
            odds = self(found, backend).clip(max=5).exp().tolist()
            for i in sorted(np.flatnonzero(found.suspect), key=odds.__getitem__):
                if found.places[i] in judged:
                    worst[found.places[i]] = Misfit(found.keys[i], odds[i])
        return worst
