"""What the three neural models share: relational message passing, and their base classes."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import DocumentGraph, Floats, Ints, Sentence
from ..runtime import cancellation
from .base import Method, Order, Score, Values
from .devices import import_dgl
from .model_file import ModelFile
from .torch_state import SkipInit, float32, inference

RELATIONS = ("adjacent", "entity", "knowledge")
# How many sentences away the fast and default models look.
HORIZON = 32
# Words encoded at once: what stays in a CPU's cache, and what fills a GPU.
_BATCH_WORDS = {"cpu": 1_500, "cuda": 60_000}
_BATCH_NODES = 2_000
_CACHED_SENTENCES = 1_500  # of about 35 kB each

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Relation(NamedTuple):
    """The weighted edges of one relation."""

    source: Ints
    target: Ints
    weight: Floats

    @classmethod
    def collate(cls, graphs: Sequence[Sequence["Relation"]], sizes: Sequence[int]) -> list["Relation"]:
        """The relations of several graphs, with so many nodes each, as those of one."""
        starts = np.cumsum([0, *sizes[:-1]])
        shifted = [
            [(source + start, target + start, weight) for source, target, weight in relations]
            for relations, start in zip(graphs, starts, strict=True)
        ]
        return [cls(*map(np.concatenate, zip(*same, strict=True))) for same in zip(*shifted, strict=True)]


class OrderBatch:
    """Many orders of one document as a single graph, so that its sentences are encoded only once.

    A node is a sentence in one of the orders. Edges run from a sentence of the document to a node.
    """

    def __init__(self, orders: Sequence[Order], horizon: int) -> None:
        self.sizes = [len(order) for order in orders]
        self.sentence = np.concatenate([np.asarray(order, np.int64) for order in orders])  # [nodes]
        self.order = np.repeat(np.arange(len(orders)), self.sizes)  # [nodes]
        self.position = np.concatenate([np.arange(size) for size in self.sizes])  # [nodes]
        self.distance = np.arange(1, min(horizon, max(self.sizes)) + 1)  # [horizon]
        earlier = (np.arange(len(self.sentence))[:, None] - self.distance).clip(0)
        # [nodes, horizon]: the sentence 1, 2, ... places back, or -1
        self.before = np.where(self.position[:, None] >= self.distance, self.sentence[earlier], -1)

    def gather(self, pairs: Floats) -> Floats:
        """[nodes, horizon]: a [sentences, sentences] matrix, read at each node and what is before it."""
        return np.where(self.before >= 0, pairs[self.before, self.sentence[:, None]], 0.0)

    def relation(self, weights: Floats) -> Relation:
        """The edges for the nonzero entries of a [nodes, horizon] matrix."""
        node, step = np.nonzero(weights)
        return Relation(self.before[node, step], node, weights[node, step])

    def averaged(self, weights: Floats) -> Relation:
        """The same, with each weight divided by the number of edges into its node: 1 / |N_r(v)|."""
        return self.relation(weights / np.count_nonzero(weights, axis=1, keepdims=True).clip(1))

    def back(self, distance: int) -> Relation:
        """An edge to each node from the sentence this many places before it."""
        return self.relation((self.before >= 0) * (self.distance == distance).astype(float))


class MessagePassing(nn.Module):
    """Sums weighted messages over the edges of all relations, on plain torch or through DGL."""

    backend = "torch"

    def forward(self, messages: Tensor, relations: Sequence[Relation], nodes: int) -> Tensor:
        """[nodes, width] from [sources, relations, width]"""
        rows = [relation.source * len(relations) + r for r, relation in enumerate(relations)]
        _, targets, weights = zip(*relations, strict=True)
        source, target, weight = (
            torch.as_tensor(np.concatenate(column), device=messages.device)
            for column in (rows, targets, weights)
        )
        messages, weight = messages.flatten(0, 1), weight.to(messages.dtype)
        if self.backend == "dgl":
            dgl, sizes = import_dgl(), {"message": len(messages), "node": nodes}
            graph = dgl.heterograph({("message", "to", "node"): (source, target)}, sizes)
            summed: Tensor = dgl.ops.u_mul_e_sum(graph, messages, weight[:, None])
            return summed
        # Unlike index_add, this is deterministic on a GPU and makes no copy of a message for each edge.
        order = torch.argsort(target, stable=True)
        starts = torch.searchsorted(target[order], torch.arange(nodes, device=messages.device))
        return nn.functional.embedding_bag(
            source[order], messages, starts, mode="sum", per_sample_weights=weight[order]
        )


class RGCNLayer(nn.Module):
    """Equation 2 of Mesgar et al. (2021), with the root weight and the bias of the authors' code:

    v_i = relu(s_i W_0 + b + sum over r, and j in N_r(i), of w_ij s_j W_r)
    """

    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(relations, width, width))
        self.root = nn.Parameter(torch.empty(width, width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.propagate = MessagePassing()
        for matrix in (*self.weight.data, self.root.data):
            nn.init.xavier_uniform_(matrix)

    def forward(self, states: Tensor, relations: Sequence[Relation], nodes: Ints | None = None) -> Tensor:
        """[nodes, width] from [sources, width]. `nodes` gives each node's source, where they are not the same."""
        summed = states @ self.root + self.bias
        if nodes is not None:
            summed = summed.index_select(0, torch.as_tensor(nodes, device=states.device))
        if relations:
            summed = summed + self.propagate((states @ self.weight).transpose(0, 1), relations, len(summed))
        return summed.relu()


class LRUCache(Generic[Key, Value]):
    """Computes its misses in one batch. It keeps nothing until `size` is set."""

    def __init__(self) -> None:
        self.size, self._lock = 0, threading.Lock()
        self.entries: dict[Key, Value] = {}

    def get(
        self, keys: Iterable[Key], compute: Callable[[list[Key]], Iterable[tuple[Key, Value]]]
    ) -> dict[Key, Value]:
        wanted = dict.fromkeys(keys)
        with self._lock:
            found = {key: self.entries.pop(key) for key in wanted if key in self.entries}
            self.entries |= found
        found.update(compute([key for key in wanted if key not in found]))
        with self._lock:
            self.entries |= found
            for key in list(islice(self.entries, max(0, len(self.entries) - self.size))):
                del self.entries[key]
        return found


def batch_by_length(keys: Iterable[Key], length: Callable[[Key], int], limit: int) -> Iterator[list[Key]]:
    """Batches of similar length, whose total is at most `limit` when padded."""
    batch: list[Key] = []
    for key in sorted(keys, key=length):
        cancellation.checkpoint()
        if batch and (len(batch) + 1) * length(key) > limit:
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch


class RGCNModel(nn.Module, Method):
    strictness = 1.0  # multiplies the strength below which a sentence is marked
    use_bfloat16 = False  # for a model that can

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        tensors = {name: torch.tensor(array) for name, array in file.arrays.items()}
        state = {name: t.float() if t.dtype == torch.float16 else t for name, t in tensors.items()}
        with float32():
            with SkipInit():
                model = cls.from_settings(file)
            model.load_state_dict(model.full_state(state), assign=True)
        return model.eval()

    @classmethod
    @abstractmethod
    def from_settings(cls, file: ModelFile) -> Self:
        """A model of this file's shape, without its weights."""

    @abstractmethod
    def full_state(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        """The state dict, from a file's tensors and the pretrained weights that the file leaves out."""

    def use_backend(self, backend: str) -> Self:
        for module in self.modules():
            if isinstance(module, MessagePassing):
                module.backend = backend
        return self

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, values: object, dtype: torch.dtype | None = None) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=self.device)

    @abstractmethod
    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]: ...

    def value(self, graph: DocumentGraph) -> float:
        return self.score(graph).value


class OrderModel(RGCNModel):
    """Encodes each sentence once, on its own, and then scores any orders of them."""

    architecture: str  # as its file names it

    def __init__(self, relations: Sequence[str]) -> None:
        super().__init__()
        self.relations = tuple(name for name in RELATIONS if name in relations)
        self._cache: LRUCache[str, Any] = LRUCache()

    @abstractmethod
    def to_file(self) -> ModelFile: ...

    def file_settings(self) -> dict[str, object]:
        return {"method": "rgcn", "architecture": self.architecture, "relations": list(self.relations)}

    @abstractmethod
    def encode(self, sentences: Sequence[Sentence]) -> list[Any]:
        """One encoding for each sentence."""

    @abstractmethod
    def forward(self, graph: DocumentGraph, encoded: Sequence[Any], orders: Sequence[Order]) -> Tensor:
        """[orders]: the raw score of each order."""

    def predict(self, graph: DocumentGraph, encoded: Sequence[Any], orders: Sequence[Order]) -> Floats:
        """[orders]: the score that users see."""
        return np.asarray(self(graph, encoded, orders).cpu(), float)

    def encode_graphs(self, graphs: Sequence[DocumentGraph]) -> list[list[Any]]:
        sentences = {sentence.text: sentence for graph in graphs for sentence in graph.sentences}
        limit = _BATCH_WORDS[self.device.type]

        def encode(texts: list[str]) -> Iterator[tuple[str, Any]]:
            for batch in batch_by_length(texts, lambda text: len(sentences[text].tokens), limit):
                yield from zip(batch, self.encode([sentences[text] for text in batch]), strict=True)

        encoded = self._cache.get(sentences, encode)
        return [[encoded[sentence.text] for sentence in graph.sentences] for graph in graphs]

    def remember(self) -> None:
        self._cache.size = _CACHED_SENTENCES

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        return self.values_of(graph)(orders)

    @inference()
    def values_of(self, graph: DocumentGraph) -> Values:
        [encoded] = self.encode_graphs([graph])

        @inference()
        def values(orders: Sequence[Order]) -> Floats:
            return np.concatenate([self.predict(graph, encoded, batch) for batch in batch_orders(orders)])

        return values


def batch_orders(orders: Sequence[Order]) -> list[Sequence[Order]]:
    step = max(1, _BATCH_NODES // len(orders[0]))
    return [orders[i : i + step] for i in range(0, len(orders), step)]
