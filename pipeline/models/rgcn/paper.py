"""The neural graph-based coherence model of Mesgar, Ribeiro and Gurevych (2021)."""

import random
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...graph import WINDOW, DocumentGraph, Sentence
from ..base import Order
from ..examples import SHUFFLES, Examples
from ..model_file import ModelFile
from ..orders import shuffles
from ..precision import float32
from .arrangement import Arrangement, Relation
from .messages import RelationalConvolution
from .network import Network, by_length
from .word_vectors import WordVectors

_HIDDEN = 256
_WIDTH = 2 * _HIDDEN


class PaperNetwork(Network):
    """Frozen word vectors, a BiLSTM, one RGCN layer, one attention head, the mean, and a linear output."""

    architecture = "paper"
    margin = 5.0
    schedule = (5, 5, 1e-4)
    vectors: Tensor

    def __init__(self, relations: Sequence[str], words: WordVectors) -> None:
        super().__init__(relations)
        self.words = words
        self.register_buffer("vectors", torch.tensor(words.vectors, dtype=torch.float32), persistent=False)
        # Two one-way LSTMs over rows padded at the end: packed sequences are several times slower on a CPU.
        self.rightward = nn.LSTM(words.vectors.shape[1], _HIDDEN, batch_first=True)
        self.leftward = nn.LSTM(words.vectors.shape[1], _HIDDEN, batch_first=True)
        self.convolution = RelationalConvolution(_WIDTH, len(self.relations))
        self.query, self.key, self.value, self.combine = (
            nn.Linear(_WIDTH, _WIDTH, bias=False) for _ in range(4)
        )
        self.output = nn.Linear(_WIDTH, 1)

    @classmethod
    def shaped_as(cls, model: ModelFile) -> Self:
        return cls(model.settings["relations"], WordVectors.from_arrays(model.arrays))

    @classmethod
    def untrained(
        cls, relations: Sequence[str], train: Examples, words: Callable[[], WordVectors], seed: int
    ) -> Self:
        return cls(relations, words())

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.words.digest()}"

    def _last_states(self, lstm: nn.LSTM, rows: Sequence[Sequence[int]]) -> Tensor:
        padded = np.zeros((len(rows), max(map(len, rows))), np.int64)
        for i, row in enumerate(rows):
            padded[i, : len(row)] = row
        with float32(cudnn=self.vectors.is_cuda):
            states: Tensor = lstm(nn.functional.embedding(self.tensor(padded), self.vectors))[0]
        return states[self.tensor(range(len(rows))), self.tensor([len(row) - 1 for row in rows])]

    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """Equation 1: the last state of each direction."""
        rows = [self.words.rows(sentence.tokens) for sentence in sentences]
        encoded: dict[int, Tensor] = {}
        for group in by_length([len(row) for row in rows], 700):
            right = self._last_states(self.rightward, [rows[i] for i in group])
            left = self._last_states(self.leftward, [rows[i][::-1] for i in group])
            encoded.update(zip(group, torch.cat([right, left], 1).unbind(), strict=True))
        return [encoded[i] for i in range(len(rows))]

    def edges(self, graph: DocumentGraph, layout: Arrangement) -> list[Relation]:
        relations = {
            "adjacent": layout.back(1),
            "entity": layout.averaged(np.sign(layout.values(graph.adjacency.shared))),
            "knowledge": layout.averaged(layout.values(graph.adjacency.knowledge) / layout.distance),
        }
        return [relations[name] for name in self.relations]

    def _nodes(self, graph: DocumentGraph, encoded: Sequence[Tensor], orders: Sequence[Order]) -> Tensor:
        layout = Arrangement.of(orders, WINDOW)
        sentences = torch.stack(list(encoded))
        nodes: Tensor = self.convolution(sentences, layout.sentence, self.edges(graph, layout), self.backend)
        return nodes.view(len(orders), -1, _WIDTH)

    def _long(self, graph: DocumentGraph, encoded: Sequence[Tensor], order: Order) -> Tensor:
        found = []
        for part, first, context in graph.reordered(order).parts():
            states = [encoded[i] for i in order[first : first + len(part)]]
            found.append(self._nodes(part, states, [range(len(part))])[:, context:])
        return torch.cat(found, 1)

    def forward(self, graph: DocumentGraph, encoded: Sequence[Tensor], orders: Sequence[Order]) -> Tensor:
        """The orders have one length, so there is no padding for the attention to see."""
        if len(graph) <= 2 * WINDOW:
            nodes = self._nodes(graph, encoded, orders)  # [orders, sentences, width]
        else:
            nodes = torch.cat([self._long(graph, encoded, order) for order in orders])
        # Equations 3 and 4. What follows the attention is linear, so the mean can be taken first.
        keys = self.key(nodes).transpose(1, 2) / _WIDTH
        shares = sum((queries @ keys).softmax(2).sum(1) for queries in self.query(nodes).split(1024, dim=1))
        pooled = torch.einsum("os,osw->ow", shares, nodes) / nodes.shape[1]
        scores: Tensor = self.output(self.combine(self.value(pooled)))
        return scores[:, 0]

    def loss(self, graphs: Sequence[DocumentGraph], rng: random.Random) -> Tensor:
        """The margin ranking loss of each document against its shuffles."""
        losses = []
        for graph, encoded in zip(graphs, self.encode_all(graphs), strict=True):
            scores = self(graph, encoded, [range(len(graph)), *shuffles(len(graph), SHUFFLES, rng)])
            losses.append((self.margin - scores[0] + scores[1:]).relu())
        return torch.cat(losses).mean()

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), learning_rate, weight_decay=1e-5, fused=True)

    def rate(self, progress: float) -> float:
        """The paper's rate is constant. Easing off in the second half makes a short run end at its best."""
        return min(1.0, 2 * (1 - progress))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return super().arrays() | self.words.arrays()
