"""Many orders of one document as a single graph, so that its sentences are encoded only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph import Floats, Ints
from ..base import Order


class Relation(NamedTuple):
    """Weighted edges. Each runs from a sentence of the document to a node."""

    sentence: Ints
    node: Ints
    weight: Floats

    @classmethod
    def joined(cls, parts: Sequence["Relation"], starts: Ints) -> "Relation":
        """Those of several graphs, whose nodes are numbered from these starts."""
        moved = [
            (part.sentence + start, part.node + start, part.weight)
            for part, start in zip(parts, starts, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))


@dataclass(frozen=True)
class Arrangement:
    """A node is a sentence in one of the orders."""

    sizes: list[int]
    sentence: Ints  # [nodes]
    order: Ints  # [nodes]
    position: Ints  # [nodes]
    before: Ints  # [nodes, horizon]: the sentence 1, 2, ... places back, or -1

    @classmethod
    def of(cls, orders: Sequence[Order], horizon: int) -> "Arrangement":
        sizes = [len(order) for order in orders]
        sentence = np.concatenate([np.asarray(order, np.int64) for order in orders])
        position = np.concatenate([np.arange(size) for size in sizes])
        steps = np.arange(1, min(horizon, max(sizes)) + 1)
        nodes = (np.arange(len(sentence))[:, None] - steps).clip(0)
        before = np.where(position[:, None] >= steps, sentence[nodes], -1)
        return cls(sizes, sentence, np.repeat(np.arange(len(sizes)), sizes), position, before)

    def __len__(self) -> int:
        return len(self.sentence)

    @property
    def distance(self) -> Ints:
        return np.arange(1, self.before.shape[1] + 1)

    def back(self, distance: int) -> Relation:
        """An edge to each node from the sentence this many places before it."""
        return self.relation((self.before >= 0) * (self.distance == distance).astype(float))

    def values(self, pairs: Floats) -> Floats:
        """[nodes, horizon]: a [sentences, sentences] matrix read at each node and what is before it."""
        return np.where(self.before >= 0, pairs[self.before, self.sentence[:, None]], 0.0)

    def relation(self, weights: Floats) -> Relation:
        """The edges for the nonzero entries of a [nodes, horizon] matrix."""
        node, step = np.nonzero(weights)
        return Relation(self.before[node, step], node, weights[node, step])

    def averaged(self, weights: Floats) -> Relation:
        """The same, with each weight divided by the number of edges into its node: 1 / |N_r(v)|."""
        return self.relation(weights / np.count_nonzero(weights, axis=1, keepdims=True).clip(1))
