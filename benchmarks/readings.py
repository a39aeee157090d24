"""A model's readings of many graphs. The encoder's are kept in the work folder, so that nothing is read twice."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from workspace import Workspace
from xxhash import xxh3_64_hexdigest

from coherence.evaluation import faults
from coherence.graph import DocumentGraph
from coherence.models.base import Score
from coherence.models.standard import Encoded, StandardModel
from coherence.models.verdicts import Prediction
from coherence.models.windows import Window
from coherence.runtime.files import replacing
from coherence.training.corruptions import to_graphs

_SAVED_EVERY = 300  # texts


class Readings:
    def __init__(self, model: StandardModel, space: Workspace) -> None:
        self.model, self.space = model, space
        weights = xxh3_64_hexdigest(model.dense.weight.detach().cpu().numpy().tobytes())
        self._file = space.work / f"windows-{weights}-{'bfloat16' if model.use_bfloat16 else 'float32'}.pt"
        model.window_cache.size = sys.maxsize
        if self._file.exists():
            model.window_cache.entries = {
                Window(*key): states for key, states in torch.load(self._file).items()
            }

    def _encode(self, graphs: Sequence[DocumentGraph]) -> list[Encoded]:
        starts = range(0, len(graphs), _SAVED_EVERY)
        return [found for i in starts for found in self._encode_and_save(graphs[i : i + _SAVED_EVERY])]

    def _encode_and_save(self, graphs: Sequence[DocumentGraph]) -> list[Encoded]:
        windows = self.model.window_cache.entries
        before = len(windows)
        # A text for each core wastes less than all cores on each product.
        with ThreadPoolExecutor(os.cpu_count(), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            encoded = [found for [found] in pool.map(self.model.encode, ([graph] for graph in graphs))]
        if len(windows) > before:
            with replacing(self._file) as temporary, temporary.open("wb") as file:
                torch.save({tuple(window): states for window, states in windows.items()}, file)
        return encoded

    def predictions(self, graphs: Sequence[DocumentGraph]) -> list[Prediction]:
        return list(map(self.model.predict, self._encode(graphs)))

    def scores(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self.model.decode, graphs, self._encode(graphs)))

    def graphs(self, cases: Sequence[faults.Case], knowledge: str = "starter") -> list[DocumentGraph]:
        return to_graphs([case.example for case in cases], self.space.parser, self.space.link(knowledge))
