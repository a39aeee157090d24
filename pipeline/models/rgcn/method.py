"""Scoring with a trained network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ...graph import DocumentGraph, Floats
from ..base import Method, Odds, Order, Score, Values
from ..memory import Memory
from ..model_file import ModelFile
from ..precision import float32
from ..randomness import Blank
from .edge_aware import EdgeAwareNetwork
from .network import Network, by_length
from .paper import PaperNetwork

NETWORKS: dict[str, type[Network]] = {kind.architecture: kind for kind in (PaperNetwork, EdgeAwareNetwork)}
# Tokens encoded at once: what stays in a CPU's cache, and what fills a GPU.
_TOKENS = {"cpu": 1_500, "cuda": 60_000}
_NODES = 2_000
# In sentences, of about 35 kB each.
_REMEMBERED = 1_500


@float32()
def load_network(model: ModelFile, backend: str = "torch") -> Network:
    with Blank():
        network = NETWORKS[model.settings["architecture"]].shaped_as(model)
    network.restore(model.arrays)
    network.backend = backend
    return network


def _batches(orders: Sequence[Order]) -> list[Sequence[Order]]:
    step = max(1, _NODES // len(orders[0]))
    return [orders[i : i + step] for i in range(0, len(orders), step)]


class Rgcn(Method):
    def __init__(self, network: Network) -> None:
        self.network = network.eval()
        self._encodings: Memory[str, Any] = Memory()

    def remember(self) -> None:
        self._encodings.size = _REMEMBERED

    @float32()
    @torch.inference_mode()
    def _encode(self, graphs: Sequence[DocumentGraph]) -> list[list[Any]]:
        sentences = {sentence.text: sentence for graph in graphs for sentence in graph.sentences}

        def encode(texts: list[str]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for group in by_length(
                [len(sentences[t].tokens) for t in texts], _TOKENS[self.network.device.type]
            ):
                batch = [sentences[texts[i]] for i in group]
                found.update(
                    zip((sentence.text for sentence in batch), self.network.encode(batch), strict=True)
                )
            return found

        encoded = self._encodings.recall(sentences, encode)
        return [[encoded[sentence.text] for sentence in graph.sentences] for graph in graphs]

    @float32()
    @torch.inference_mode()
    def log_odds(self, graphs: Sequence[DocumentGraph]) -> list[Floats]:
        """Of each sentence of each graph, as it stands."""
        pairs = zip(graphs, self._encode(graphs), strict=True)
        return [self.network.log_odds(graph, encoded, [range(len(graph))])[0] for graph, encoded in pairs]

    @float32()
    @torch.inference_mode()
    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self.network.score, graphs, self._encode(graphs)))

    def score(self, graph: DocumentGraph) -> Score:
        return self.score_all([graph])[0]

    def value(self, graph: DocumentGraph) -> float:
        return self.score(graph).value

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        return self.values_of(graph)(orders)

    def values_of(self, graph: DocumentGraph) -> Values:
        [encoded] = self._encode([graph])

        @float32()
        @torch.inference_mode()
        def values(orders: Sequence[Order]) -> Floats:
            return np.concatenate([self.network.values(graph, encoded, batch) for batch in _batches(orders)])

        return values

    def odds_of(self, graph: DocumentGraph) -> Odds | None:
        """A sentence is encoded when it is first asked about."""
        encoded: dict[int, Any] = {}

        @float32()
        @torch.inference_mode()
        def odds(orders: Sequence[Order]) -> Floats:
            used = sorted(orders[0])
            if new := [i for i in used if i not in encoded]:
                encoded.update(zip(new, self._encode([graph.reordered(new)])[0], strict=True))
            part, states = graph.reordered(used), [encoded[i] for i in used]
            batches = _batches(np.searchsorted(used, orders).tolist())
            return np.concatenate([self.network.log_odds(part, states, batch) for batch in batches])

        return odds if self.network.by_sentence else None
