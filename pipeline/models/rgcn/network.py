"""What the trainer and the method need of either architecture."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...graph import DocumentGraph, Floats, Sentence
from ...runtime import cancellation
from ..base import Order, Score
from ..examples import Examples
from ..model_file import ModelFile
from .word_vectors import WordVectors

RELATIONS = ("adjacent", "entity", "knowledge")


def by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Indices in groups of similar length, each of at most this many tokens when padded."""
    group: list[int] = []
    for i in np.argsort(lengths, kind="stable").tolist():
        cancellation.checkpoint()
        if group and (len(group) + 1) * lengths[i] > tokens:
            yield group
            group = []
        group.append(i)
    if group:
        yield group


class Network(nn.Module, ABC):
    """Encodes each sentence once, and then scores any orders of them."""

    architecture: str
    backend = "torch"
    strictness = 1.0
    # Of the margin ranking loss on rated pairs.
    margin: float
    # Epochs, batch size and learning rate.
    schedule: tuple[int, int, float]
    # Whether it has `log_odds`.
    by_sentence = False

    def __init__(self, relations: Sequence[str]) -> None:
        super().__init__()
        self.relations = tuple(name for name in RELATIONS if name in relations)

    @classmethod
    @abstractmethod
    def shaped_as(cls, model: ModelFile) -> Self:
        """A network that can `restore` this model's arrays."""

    @classmethod
    @abstractmethod
    def untrained(
        cls, relations: Sequence[str], train: Examples, words: Callable[[], WordVectors], seed: int
    ) -> Self: ...

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, values: object, dtype: torch.dtype | None = None) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=self.device)

    @abstractmethod
    def encode(self, sentences: Sequence[Sentence]) -> list[Any]:
        """One encoding for each sentence, which depends on that sentence alone."""

    @abstractmethod
    def forward(self, graph: DocumentGraph, encoded: Sequence[Any], orders: Sequence[Order]) -> Tensor:
        """[orders]: the raw score of each order."""

    @abstractmethod
    def loss(self, graphs: Sequence[DocumentGraph], rng: random.Random) -> Tensor:
        """The loss on these coherent documents, against negatives made from them."""

    @abstractmethod
    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer: ...

    def log_odds(self, graph: DocumentGraph, encoded: Sequence[Any], orders: Sequence[Order]) -> Floats:
        """[orders, sentences]: that each sentence is sound."""
        raise NotImplementedError

    def values(self, graph: DocumentGraph, encoded: Sequence[Any], orders: Sequence[Order]) -> Floats:
        """[orders]: the score that users see."""
        return np.asarray(self(graph, encoded, orders).cpu(), float)

    def score(self, graph: DocumentGraph, encoded: Sequence[Any]) -> Score:
        return Score.by_edges(float(self.values(graph, encoded, [range(len(graph))])[0]), graph)

    def calibrate(self, dev: Examples, seed: int) -> None:
        """The last step of training, for a network whose scores are probabilities."""

    def fingerprint(self) -> str:
        """What training depends on, besides the data and the schedule."""
        return str(self.settings())

    def rate(self, progress: float) -> float:
        """The share of the learning rate to use when this much of the training is done."""
        return 1.0

    def encode_all(self, graphs: Sequence[DocumentGraph]) -> list[list[Any]]:
        distinct = {sentence.text: sentence for graph in graphs for sentence in graph.sentences}
        encoded = dict(zip(distinct, self.encode(list(distinct.values())), strict=True))
        return [[encoded[sentence.text] for sentence in graph.sentences] for graph in graphs]

    def settings(self) -> dict[str, Any]:
        return {"method": "rgcn", "architecture": self.architecture, "relations": list(self.relations)}

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file must hold."""
        return {name: value.detach().cpu().numpy().copy() for name, value in self.state_dict().items()}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})
