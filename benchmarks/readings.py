"""What a reader model's frozen encoders make of many graphs, kept by content so that nothing is read twice."""

import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from safetensors.numpy import save
from workspace import Workspace
from xxhash import xxh3_64_hexdigest

from coherence.evaluation import faults
from coherence.graph import DocumentGraph
from coherence.graph.record import to_json
from coherence.methods.base import Score
from coherence.methods.reading.method import Reading, Section
from coherence.run import planted
from coherence.run.spreading import cores
from coherence.writing import replacing

_AT_ONCE = 10


class Readings:
    def __init__(self, scorer: Reading, space: Workspace) -> None:
        self.scorer, self.space = scorer, space
        frozen = {name: own for name, own in scorer.model.arrays.items() if not name.startswith("judge.")}
        self.folder = space.work / f"readings-{xxh3_64_hexdigest(save(frozen))}"
        self.folder.mkdir(exist_ok=True)

    def _batch(self, graphs: Sequence[DocumentGraph]) -> list[list[Section]]:
        path = self.folder / xxh3_64_hexdigest("".join(map(to_json, graphs)).encode())
        if not path.exists():
            made = pickle.dumps(self.scorer.read(graphs))
            with replacing(path) as draft:
                draft.write_bytes(made)
        return pickle.loads(path.read_bytes())

    def read(self, graphs: Sequence[DocumentGraph]) -> list[list[Section]]:
        threads = torch.get_num_threads()
        with ThreadPoolExecutor(cores(), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            batches = pool.map(
                self._batch, (graphs[i : i + _AT_ONCE] for i in range(0, len(graphs), _AT_ONCE))
            )
            found = [sections for batch in batches for sections in batch]
        torch.set_num_threads(threads)
        return found

    def scores(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return [self.scorer.assess(graph, own) for graph, own in zip(graphs, self.read(graphs), strict=True)]

    def graphs(self, cases: Sequence[faults.Case]) -> list[DocumentGraph]:
        return planted.graphs([case.draft for case in cases], self.space.parser, self.space.link("starter"))
