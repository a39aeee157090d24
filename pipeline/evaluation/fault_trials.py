"""The whole of `evaluate faults`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from ..graph import DocumentGraph
from ..graph.built import Built
from ..models.load import Choice
from ..options import RunOptions
from ..readers import ReadOptions
from ..results import Detection
from ..runtime import progress
from ..scoring import inputs, workshop
from ..scoring.building import Builder
from ..scoring.gpus import Gpus
from ..scoring.parallel import Steps, spread
from ..training import planted
from . import faults

log = logging.getLogger("coherence")
_CHUNK = 24
_Planted = tuple[Sequence[faults.Case], Sequence[DocumentGraph]]


@dataclass(frozen=True)
class _Outcomes(Steps[tuple[faults.Outcome, ...]]):
    builder: Builder
    choices: Sequence[Choice]

    def prepare(self, chunk: Sequence[faults.Case]) -> _Planted:
        return chunk, planted.graphs([case.draft for case in chunk], self.builder.parser, self.builder.graph)

    def judge(self, prepared: _Planted) -> list[tuple[faults.Outcome, ...]]:
        cases, graphs = prepared
        by_method = (map(faults.outcome, cases, choice.method().score_all(graphs)) for choice in self.choices)
        return list(zip(*by_method, strict=True))


def evaluate(
    paths: Sequence[str], methods: Mapping[str, Choice], options: RunOptions, seed: int
) -> list[Detection]:
    items = inputs.read(paths, options.part(ReadOptions))
    with workshop.one_run(options) as builder:
        built = list(workshop.graphs(items, builder, options.jobs))
        documents = [made.graph.document for made in built if isinstance(made, Built)]
        if len(documents) == 1:
            log.warning("Stray sentences are taken from other documents. Give two or more to test for them.")
        cases = faults.cases(documents, seed)
        chunks = iter(lambda: list(islice(cases, _CHUNK)), [])
        stage = _Outcomes(builder, list(methods.values()))
        tried = spread(stage, chunks, options.jobs, Gpus.for_models(stage.choices, options).usable)
        outcomes = list(progress.counted("Evaluating", tried, "passage"))
    if not outcomes:
        raise InputError(f"{', '.join(paths)}: no document has four sentences or more. Give longer texts.")
    failed = len(built) - len(documents)
    return [
        row
        for (name, method), found in zip(methods.items(), zip(*outcomes, strict=True), strict=True)
        for row in faults.detections(
            found, method=name, failed=failed, signature=method.signature(builder.settings)
        )
    ]
