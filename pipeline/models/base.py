"""What every scoring method gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..graph import DocumentGraph, Floats

Order = Sequence[int]
# From orders of one document's sentences to [orders], and to [orders, sentences].
Values = Callable[[Sequence[Order]], Floats]
Odds = Callable[[Sequence[Order]], Floats]


@dataclass(frozen=True)
class Mark:
    """A weak sentence. `echoes` is the earlier one that a `repeat` says again, and `name` a misfit's key."""

    index: int
    fault: str | None = None
    echoes: int | None = None
    name: str | None = None
    alike: int = 0  # Other sentences with this fault, for which this mark stands too.


@dataclass(frozen=True)
class Score:
    """`marks` come weakest first. `reason` says why a method that gives verdicts has given none.

    `hidden` are the weak sentences that another's mark stands for.
    """

    value: float
    weakest: int
    strengths: tuple[float, ...] | None = None
    marks: tuple[Mark, ...] = ()
    verdict: str | None = None
    reason: str | None = None
    hidden: tuple[Mark, ...] = ()

    @classmethod
    def by_edges(cls, value: float, graph: DocumentGraph) -> "Score":
        """With no strengths, a sentence is weak if it has no edge from an earlier one."""
        weights = incoming_weight(graph)
        return cls(
            value, weakest(weights), marks=tuple(Mark(i) for i in range(1, len(graph)) if not weights[i])
        )


class Method(ABC):
    """Scores graphs of at least two sentences. Higher is more coherent."""

    may_halve = False  # Whether to multiply in bfloat16, for a method that can.

    @abstractmethod
    def value(self, graph: DocumentGraph) -> float: ...

    @property
    def quick(self) -> "Method":
        """What searches ask about many orders: this method, unless each order costs it a whole reading."""
        return self

    def remember(self) -> None:  # noqa: B027 - most methods have nothing worth keeping
        """From now on, keep a bounded memory of what was encoded, for texts that come again with small edits."""

    def score(self, graph: DocumentGraph) -> Score:
        return Score.by_edges(self.value(graph), graph)

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [self.score(graph) for graph in graphs]

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        """The score of the graph in each order."""
        return np.array([self.value(graph.reordered(order)) for order in orders])

    def values_of(self, graph: DocumentGraph) -> Values:
        """`values`, for a caller that will ask about one graph many times."""
        return partial(self.values, graph)

    def odds_of(self, graph: DocumentGraph) -> Odds | None:
        """Each sentence's log-odds, in orders of some of the sentences. None if only documents are scored."""
        return None


def incoming_weight(graph: DocumentGraph) -> Floats:
    """For each sentence, the weight of its edges from earlier ones."""
    entity, knowledge = graph.entity_edges(), graph.knowledge_edges()
    weights = np.concatenate([entity.weight, knowledge.weight])
    return np.bincount(np.concatenate([entity.target, knowledge.target]), weights, len(graph)).astype(float)


def shares(sentences: int) -> Floats:
    """Each sentence's share of a document's log-odds. The first counts half: openings differ most by genre."""
    weights = np.ones(sentences)
    weights[0] = 0.5
    return np.asarray(weights / weights.sum())


def sigmoid(odds: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0.0, -np.asarray(odds, float))))


def weakest(ties: Floats) -> int:
    """The sentence least tied to what precedes it, which the first sentence cannot be."""
    return 1 + int(np.argmin(ties[1:]))
