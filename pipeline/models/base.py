"""The interface of a method: it scores a document's sentences, as written or in other orders."""

import itertools
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64_intdigest

from ..graph import DocumentGraph, Floats

Order = Sequence[int]
Values = Callable[[Sequence[Order]], Floats]  # gives [orders]
Odds = Callable[[Sequence[Order]], Floats]  # gives [orders, sentences]


@dataclass(frozen=True)
class Mark:
    """A weak sentence."""

    index: int
    fault: str | None = None
    related: int | None = None  # the earlier sentence that it repeats or contradicts
    name: str | None = None  # the phrase key of a wrong name
    connective: bool = False  # whether a `reference` is a wrong connective, if the model can tell


@dataclass(frozen=True)
class Score:
    value: float
    weakest: int
    strengths: tuple[float, ...] | None = None
    marks: tuple[Mark, ...] = ()  # weakest first
    verdict: str | None = None
    reason: str | None = None  # why a method that gives verdicts has given none
    hidden: tuple[Mark, ...] = ()  # sentences that are weak only because of a marked neighbour
    unjudged: int = 0  # sentences that the score leaves out

    @classmethod
    def by_edges(cls, value: float, graph: DocumentGraph) -> "Score":
        """With no strengths, a sentence is weak if it has no edge from an earlier one."""
        weights = incoming_weight(graph)
        marks = tuple(Mark(i) for i in range(1, len(graph)) if not weights[i])
        return cls(value, weakest(weights), marks=marks)


class Method(ABC):
    """Scores graphs of at least two sentences. Higher is more coherent."""

    @abstractmethod
    def value(self, graph: DocumentGraph) -> float: ...

    def score(self, graph: DocumentGraph) -> Score:
        return self.score_all([graph])[0]

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [Score.by_edges(self.value(graph), graph) for graph in graphs]

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        """The score of the graph in each order."""
        return np.array([self.value(graph.reordered(order)) for order in orders])

    def values_of(self, graph: DocumentGraph) -> Values:
        """`values`, for a caller that will ask about one graph many times."""
        return partial(self.values, graph)

    def odds_of(self, graph: DocumentGraph) -> Odds | None:
        """Each sentence's log-odds, in orders of some of the sentences. None if only documents are scored."""
        return None

    @property
    def order_model(self) -> "Method":
        """The method for a search over many orders: this one, unless it encodes each order afresh."""
        return self

    def remember(self) -> None:  # noqa: B027 - most methods have nothing to cache
        """From now on, cache what is encoded, for texts that come again with small edits."""


def incoming_weight(graph: DocumentGraph) -> Floats:
    """For each sentence, the weight of its edges from earlier ones."""
    entity, knowledge = graph.entity_edges(), graph.knowledge_edges()
    weights = np.concatenate([entity.weight, knowledge.weight])
    return np.bincount(np.concatenate([entity.target, knowledge.target]), weights, len(graph)).astype(float)


def sentence_weights(sentences: int) -> Floats:
    """Each sentence's share of a document's log-odds. The first counts half: openings differ most by genre."""
    weights = np.ones(sentences)
    weights[0] = 0.5
    return np.asarray(weights / weights.sum())


def sigmoid(odds: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0.0, -np.asarray(odds, float))))


def weakest(strengths: Floats) -> int:
    """The sentence that follows least well, which the first one cannot be."""
    return 1 + int(np.argmin(strengths[1:]))


def seeded_rng(seed: int, name: str) -> random.Random:
    """Random numbers for one document that do not depend on which others are in the corpus."""
    return random.Random(xxh3_64_intdigest(f"{seed} {name}".encode(errors="replace")))


def shuffles(
    length: int, count: int, rng: random.Random, *, fix_first: bool = False, block: int = 1
) -> list[list[int]]:
    """Up to `count` distinct orders, none of them the original. Blocks of sentences move as one."""
    fixed = [0] if fix_first else []
    blocks = [list(range(i, min(i + block, length))) for i in range(len(fixed), length, block)]
    original = tuple(range(len(blocks)))
    if math.factorial(min(len(blocks), 20)) - 1 <= count:
        chosen = list(itertools.permutations(original))
    else:
        distinct = {original: None}
        while len(distinct) <= count:
            distinct[tuple(rng.sample(original, len(original)))] = None
        chosen = list(distinct)
    return [fixed + [i for b in order for i in blocks[b]] for order in chosen[1:]]


def moved(length: int, sentence: int, position: int) -> list[int]:
    """The order in which one sentence is taken out and put in again at `position`."""
    order = [i for i in range(length) if i != sentence]
    order.insert(position, sentence)
    return order


def compare(better: Floats | float, worse: Floats | float) -> np.ndarray:
    """1 where `better` scores higher, -1 where lower, and 0 for a tie, which rounding must not break."""
    return np.where(np.isclose(better, worse, rtol=1e-9, atol=1e-12), 0, np.sign(np.subtract(better, worse)))
