"""The neural graph-based coherence model of Mesgar, Ribeiro and Gurevych (2021)."""

import json
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..graph import WINDOW, DocumentGraph, Sentence
from .base import Order, Score
from .model_file import ModelFile
from .rgcn import OrderBatch, OrderModel, Relation, RGCNLayer
from .torch_state import float32, inference

_HIDDEN = 256
_WIDTH = 2 * _HIDDEN


class PaperModel(OrderModel):
    """Frozen word vectors, a BiLSTM, one RGCN layer, one attention head, the mean, and a linear output."""

    architecture = "paper"
    vectors: Tensor  # [rows, width]. Row 0 is all zeros, for unknown words.

    def __init__(
        self, relations: Sequence[str], vocabulary: Mapping[str, int], vectors: NDArray[np.float16]
    ) -> None:
        super().__init__(relations)
        self.vocabulary = vocabulary
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float32))
        # Two one-way LSTMs over rows padded at the end: packed sequences are several times slower on a CPU.
        self.rightward = nn.LSTM(vectors.shape[1], _HIDDEN, batch_first=True)
        self.leftward = nn.LSTM(vectors.shape[1], _HIDDEN, batch_first=True)
        self.convolution = RGCNLayer(_WIDTH, len(self.relations))
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(_WIDTH, _WIDTH, bias=False) for _ in range(4)
        )
        self.output = nn.Linear(_WIDTH, 1)

    @classmethod
    def from_settings(cls, file: ModelFile) -> Self:
        vocabulary = json.loads(file.arrays["words"].tobytes())
        return cls(file.settings["relations"], vocabulary, file.arrays["vectors"])

    def full_state(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in stored.items() if name != "words"}

    def to_file(self) -> ModelFile:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        arrays["vectors"] = arrays["vectors"].astype(np.float16)
        arrays["words"] = np.frombuffer(json.dumps(self.vocabulary).encode(), np.uint8)
        return ModelFile(self.file_settings(), arrays)

    def word_ids(self, words: Sequence[str]) -> list[int]:
        return [self.vocabulary.get(word) or self.vocabulary.get(word.lower(), 0) for word in words]

    def _last_states(self, lstm: nn.LSTM, rows: Sequence[Sequence[int]]) -> Tensor:
        """[rows, _HIDDEN]"""
        padded = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        with float32(cudnn=self.vectors.is_cuda):
            states: Tensor = lstm(nn.functional.embedding(self.tensor(padded), self.vectors))[0]
        return states[self.tensor(range(len(rows))), self.tensor([len(row) - 1 for row in rows])]

    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """Equation 1: the last state of each direction."""
        rows = [self.word_ids(sentence.tokens) for sentence in sentences]
        right = self._last_states(self.rightward, rows)
        left = self._last_states(self.leftward, [row[::-1] for row in rows])
        return list(torch.cat([right, left], 1).unbind())

    def edges(self, graph: DocumentGraph, batch: OrderBatch) -> list[Relation]:
        relations = {
            "adjacent": batch.back(1),
            "entity": batch.averaged(np.sign(batch.gather(graph.adjacency.shared))),
            "knowledge": batch.averaged(batch.gather(graph.adjacency.knowledge) / batch.distance),
        }
        return [relations[name] for name in self.relations]

    def _nodes(self, graph: DocumentGraph, encoded: Sequence[Tensor], orders: Sequence[Order]) -> Tensor:
        """[orders, sentences, _WIDTH]"""
        batch = OrderBatch(orders, WINDOW)
        nodes: Tensor = self.convolution(torch.stack(list(encoded)), self.edges(graph, batch), batch.sentence)
        return nodes.view(len(orders), -1, _WIDTH)

    def _nodes_in_chunks(self, graph: DocumentGraph, encoded: Sequence[Tensor], order: Order) -> Tensor:
        found = []
        for part, first, context in graph.reordered(order).parts():
            states = [encoded[i] for i in order[first : first + len(part)]]
            found.append(self._nodes(part, states, [range(len(part))])[:, context:])
        return torch.cat(found, 1)

    def forward(self, graph: DocumentGraph, encoded: Sequence[Tensor], orders: Sequence[Order]) -> Tensor:
        """[orders]. They have one length, so there is no padding for the attention to see."""
        if len(graph) <= 2 * WINDOW:
            nodes = self._nodes(graph, encoded, orders)
        else:
            nodes = torch.cat([self._nodes_in_chunks(graph, encoded, order) for order in orders])
        # Equations 3 and 4. What follows the attention is linear, so the mean can be taken first.
        keys = self.k_proj(nodes).transpose(1, 2) / _WIDTH
        weights = sum((queries @ keys).softmax(2).sum(1) for queries in self.q_proj(nodes).split(1024, dim=1))
        pooled = torch.einsum("os,osw->ow", weights, nodes) / nodes.shape[1]
        scores: Tensor = self.output(self.o_proj(self.v_proj(pooled)))
        return scores[:, 0]

    @inference()
    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [
            Score.by_edges(self(graph, encoded, [range(len(graph))]).item(), graph)
            for graph, encoded in zip(graphs, self.encode_graphs(graphs), strict=True)
        ]
