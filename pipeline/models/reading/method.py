"""Scoring with the reader, the fit and the judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...graph import DocumentGraph, Floats
from ...runtime import process
from ...runtime.lazy import Lazy
from ..base import Method, Order, Score, sigmoid
from ..memory import Memory
from ..model_file import ModelFile
from ..precision import float32
from ..randomness import Blank
from ..rgcn.method import Rgcn, load_network
from . import scope
from .fit import Meanings
from .judge import Clues, Judge
from .naming import NameNetwork
from .reader import Reader, Window
from .verdicts import Opinion, Thresholds, judged

# Pieces read at once: what stays in a CPU's cache, and what fills a GPU.
_PIECES = {"cpu": 700, "cuda": 20_000}
_REMEMBERED_WINDOWS = 500
# In a window with fewer sentences, bfloat16's errors are too few to cancel, and could move a score by 0.01.
_FEWEST_HALVED = 6


class Section(NamedTuple):
    """What the frozen encoders make of some of a document's sentences."""

    indices: list[int]
    states: Tensor  # [sentences, STATE]
    evidence: Clues


def part(arrays: Mapping[str, NDArray[Any]], name: str) -> dict[str, NDArray[Any]]:
    """The arrays of one of a model file's networks."""
    return {
        key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")
    }


def _tensors(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _batches(windows: Sequence[Window], pieces: int) -> Iterator[list[Window]]:
    batch: list[Window] = []
    for window in windows:
        batch.append(window)
        if sum(queued.size for queued in batch) >= pieces:
            yield batch
            batch = []
    if batch:
        yield batch


def taste_features(value: float, sections: Sequence[Section]) -> Floats:
    """What a model that has learned ratings sees of a document: the score's log-odds, and the mean state."""
    states = torch.cat([section.states for section in sections]).mean(0).cpu()
    return np.append(np.log(value / max(1 - value, 1e-6)), np.asarray(states, float))


class Reading(Method):
    @float32()
    def __init__(self, model: ModelFile, device: torch.device, backend: str = "torch") -> None:
        self.model, self.backend, self.device = model, backend, device
        self.thresholds = Thresholds(**model.settings["thresholds"])
        judge, namer = part(model.arrays, "judge"), part(model.arrays, "names")
        with Blank():
            self.reader, self.meanings = Reader(), Meanings().to(device)
            self.judge, self.namer = Judge(len(judge["layers.0.weight"])), NameNetwork() if namer else None
        self.reader.restore(_tensors(part(model.arrays, "reader")))
        self.reader.to(device)
        for network, arrays in (self.judge, judge), (self.namer, namer):
            if network:
                network.load_state_dict(_tensors(arrays))
                network.to(device).eval()
        self._halved = Lazy(self.reader.halved)
        self.windows: Memory[Window, Tensor] = Memory()
        self.vectors: Memory[str, Floats] = Memory()
        order = load_network(ModelFile(model.settings["order"], part(model.arrays, "order")), backend)
        self._order = Rgcn(order.to(device))

    @property
    def quick(self) -> Rgcn:
        return self._order

    def remember(self) -> None:
        self.windows.size, self.vectors.size = _REMEMBERED_WINDOWS, 10 * _REMEMBERED_WINDOWS
        self._order.remember()

    def _read_together(self, batch: Sequence[Window]) -> dict[Window, Tensor]:
        # In bfloat16, one at a time: rounding would magnify the least dependence on a batch.
        found = {
            window: self.reader([window], self._halved())
            for window in batch
            if self.may_halve and window.judged >= _FEWEST_HALVED
        }
        if rest := [window for window in batch if window not in found]:
            found |= zip(rest, self.reader(rest).split([window.judged for window in rest]), strict=True)
        return found

    @float32()
    @torch.no_grad()
    def states(self, windows: Sequence[Window]) -> dict[Window, Tensor]:
        found: dict[Window, Tensor] = {}
        for number, batch in enumerate(_batches(windows, _PIECES[self.device.type])):
            # Not for a single edit, which would only fault the same memory in again.
            if number % 4 == 1:
                process.release_memory()
            found |= self._read_together(batch)
        return found

    def evidence(self, graphs: Sequence[DocumentGraph]) -> list[Clues]:
        vectors = self.vectors.recall((s.text for graph in graphs for s in graph.sentences), self.meanings)
        return [
            Clues.of(graph, np.array([vectors[sentence.text] for sentence in graph.sentences]), odds)
            for graph, odds in zip(graphs, self._order.log_odds(graphs), strict=True)
        ]

    def read(self, graphs: Sequence[DocumentGraph]) -> list[list[Section]]:
        """The costly half of scoring, which adapting a model leaves as it is."""
        spans = [scope.sections(graph.document) for graph in graphs]
        parts = [
            graph if len(indices) == len(graph) else graph.reordered(indices)
            for graph, runs in zip(graphs, spans, strict=True)
            for indices in runs
        ]
        windows = [
            self.reader.windows(([s.text for s in stretch.sentences], stretch.document.layout()))
            for stretch in parts
        ]
        states = self.windows.recall((window for run in windows for window in run), self.states)
        sections = (
            Section(indices, torch.cat([states[window] for window in run]), evidence)
            for indices, run, evidence in zip(
                (indices for runs in spans for indices in runs), windows, self.evidence(parts), strict=True
            )
        )
        return [list(islice(sections, len(runs))) for runs in spans]

    def logits(self, states: Tensor, evidence: Clues) -> Tensor:
        logits: Tensor = self.judge(self.reader.head(states), evidence, self.backend)
        return logits

    @float32()
    @torch.no_grad()
    def untasted(self, graph: DocumentGraph, sections: Sequence[Section]) -> Score:
        opinions = [
            Opinion(indices, np.asarray(self.logits(states, evidence).cpu(), float), evidence.echoes)
            for indices, states, evidence in sections
        ]
        misfits = self.namer.misfits(graph, self.backend) if self.namer else None
        return judged(graph.document, opinions, self.thresholds, misfits)

    def assess(self, graph: DocumentGraph, sections: Sequence[Section]) -> Score:
        """Ratings that the model has learned move the score, and leave the marks and the verdict."""
        score = self.untasted(graph, sections)
        if (taste := self.model.arrays.get("taste")) is None:
            return score
        return replace(
            score, value=float(sigmoid(taste_features(score.value, sections) @ taste[1:] + taste[0]))
        )

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [
            self.assess(graph, sections) for graph, sections in zip(graphs, self.read(graphs), strict=True)
        ]

    def score(self, graph: DocumentGraph) -> Score:
        return self.score_all([graph])[0]

    def value(self, graph: DocumentGraph) -> float:
        return self.score(graph).value

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        return np.array(
            [score.value for score in self.score_all([graph.reordered(order) for order in orders])]
        )
