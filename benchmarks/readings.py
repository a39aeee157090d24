"""What a reader model's frozen encoders make of many graphs, kept by content so that nothing is read twice."""

import sys
from collections.abc import Sequence

import torch
from workspace import Workspace
from xxhash import xxh3_64_hexdigest, xxh3_128_digest

from coherence.evaluation import faults
from coherence.graph import DocumentGraph
from coherence.graph.record import to_json
from coherence.models.base import Score
from coherence.models.encoders import Window
from coherence.models.standard import Section, StandardModel
from coherence.runtime.files import replacing
from coherence.training.corruptions import to_graphs

_AT_ONCE = 10


class Readings:
    """The reader's states are kept between runs, and all else for this one. They are in float32 on any machine."""

    def __init__(self, scorer: StandardModel, space: Workspace) -> None:
        self.scorer, self.space = scorer, space
        weights = scorer.context_encoder.dense.weight.detach().cpu().numpy()
        self._file = space.work / f"windows-{xxh3_64_hexdigest(weights.tobytes())}.pt"
        self._sections: dict[bytes, list[Section]] = {}
        scorer.use_bfloat16 = False
        scorer.remember()
        scorer.window_cache.size = scorer.vector_cache.size = sys.maxsize
        if self._file.exists():
            scorer.window_cache.entries = {
                Window(*window): states for window, states in torch.load(self._file).items()
            }

    def read(self, graphs: Sequence[DocumentGraph]) -> list[list[Section]]:
        keys, before = (
            [xxh3_128_digest(to_json(graph).encode()) for graph in graphs],
            len(self.scorer.window_cache.entries),
        )
        new = [(key, graph) for key, graph in zip(keys, graphs, strict=True) if key not in self._sections]
        for start in range(0, len(new), _AT_ONCE):
            batch = dict(new[start : start + _AT_ONCE])
            self._sections.update(zip(batch, self.scorer.encode(list(batch.values())), strict=True))
        if len(windows := self.scorer.window_cache.entries) > before:
            with replacing(self._file) as draft, draft.open("wb") as file:
                torch.save({tuple(window): states for window, states in windows.items()}, file)
        return [self._sections[key] for key in keys]

    def scores(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self.scorer.predict, graphs, self.read(graphs)))

    def graphs(self, cases: Sequence[faults.Case], knowledge: str = "starter") -> list[DocumentGraph]:
        return to_graphs([case.example for case in cases], self.space.parser, self.space.link(knowledge))
