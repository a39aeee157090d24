"""Scoring with a trained network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ...graph import DocumentGraph, Floats
from ..base import Mark, Method, Order, Score, shares, sigmoid, weakest
from ..model_file import ModelFile
from .edge_aware import EdgeAwareNetwork
from .network import Network, by_length
from .paper import PaperNetwork
from .word_vectors import WordVectors

# Tokens encoded at once: what stays in a CPU's cache, and what fills a GPU.
_TOKENS = {"cpu": 1_500, "cuda": 60_000}
_NODES = 1_500
# Strengths are calibrated probabilities: below this, the model puts the odds of a fault at over 3 to 1.
_WEAK = 0.25


def load_network(model: ModelFile) -> Network:
    settings = model.settings
    network: Network
    if settings["architecture"] == "paper":
        network = PaperNetwork(settings["relations"], WordVectors.from_arrays(model.arrays))
    else:
        shape = {name: settings[name] for name in ("layers", "inner", "heads") if name in settings}
        network = EdgeAwareNetwork(settings["relations"], **shape)
    network.restore(model.arrays)
    return network


class Rgcn(Method):
    """The paper's network gives its raw score. The edge-aware one gives strengths and a score in 0 to 1."""

    def __init__(self, network: Network) -> None:
        self.network = network.eval()
        self._last: tuple[DocumentGraph, list[Any]] | None = None

    def _encode(self, graphs: Sequence[DocumentGraph]) -> list[list[Any]]:
        sentences = [sentence for graph in graphs for sentence in graph.sentences]
        encoded: dict[int, Any] = {}
        for group in by_length([len(s.tokens) for s in sentences], _TOKENS[self.network.device.type]):
            encoded.update(zip(group, self.network.encode([sentences[i] for i in group]), strict=True))
        ends = np.cumsum([len(graph) for graph in graphs]).tolist()
        return [[encoded[i] for i in range(end - len(g), end)] for g, end in zip(graphs, ends, strict=True)]

    def _encoded(self, graph: DocumentGraph) -> list[Any]:
        """Searches ask about one document many times."""
        if self._last is None or [s.text for s in self._last[0].sentences] != [
            s.text for s in graph.sentences
        ]:
            self._last = graph, self._encode([graph])[0]
        return self._last[1]

    def _log_odds(self, graph: DocumentGraph, encoded: list[Any], orders: Sequence[Order]) -> Floats:
        assert isinstance(self.network, EdgeAwareNetwork)
        scale, shift = self.network.calibration.tolist()
        logits = self.network.sentence_logits(graph, encoded, orders)
        return np.asarray(logits.cpu(), float) * scale + shift  # type: ignore[no-any-return]

    def _score(self, graph: DocumentGraph, encoded: list[Any]) -> Score:
        order = [range(len(graph))]
        if not isinstance(self.network, EdgeAwareNetwork):
            return Score.by_edges(self.network(graph, encoded, order).item(), graph)
        odds = self._log_odds(graph, encoded, order)[0]
        strengths = sigmoid(odds)
        marks = tuple(Mark(int(i)) for i in np.argsort(strengths, kind="stable") if strengths[i] < _WEAK)
        return Score(
            float(sigmoid(odds @ shares(len(odds)))), weakest(odds), tuple(strengths.tolist()), marks
        )

    @torch.inference_mode()
    def log_odds(self, graphs: Sequence[DocumentGraph]) -> list[Floats]:
        """Of each sentence of each graph, as it stands."""
        encoded = self._encode(graphs)
        return [self._log_odds(g, own, [range(len(g))])[0] for g, own in zip(graphs, encoded, strict=True)]

    @torch.inference_mode()
    def score(self, graph: DocumentGraph) -> Score:
        return self._score(graph, self._encoded(graph))

    @torch.inference_mode()
    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [
            self._score(graph, encoded) for graph, encoded in zip(graphs, self._encode(graphs), strict=True)
        ]

    def value(self, graph: DocumentGraph) -> float:
        return self.score(graph).value

    @torch.inference_mode()
    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        encoded, step = self._encoded(graph), max(1, _NODES // len(graph))
        batches = [orders[i : i + step] for i in range(0, len(orders), step)]
        if isinstance(self.network, EdgeAwareNetwork):
            odds = np.concatenate([self._log_odds(graph, encoded, own) for own in batches])
            return sigmoid(odds @ shares(odds.shape[1]))
        return np.asarray(torch.cat([self.network(graph, encoded, own) for own in batches]).cpu(), float)
