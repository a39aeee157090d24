"""The whole of `evaluate faults`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

from ..errors import InputError
from ..graph import GraphWithMeta
from ..models.load import Choice
from ..options import RunOptions
from ..readers import ReadOptions
from ..results import Detection
from ..runtime import progress
from ..scoring import inputs
from ..scoring.batch import Pipeline
from ..scoring.parallel import map_batches
from ..scoring.scorer import build_graphs, open_pipeline
from ..training import planted
from . import faults

log = logging.getLogger("coherence")
_BATCH = 24


def _outcomes(
    pipeline: Pipeline, choices: Sequence[Choice], cases: Sequence[faults.Case]
) -> list[tuple[faults.Outcome, ...]]:
    graphs = planted.graphs([case.draft for case in cases], pipeline.parser, pipeline.link)
    by_method = (map(faults.outcome, cases, choice.method().score_all(graphs)) for choice in choices)
    return list(zip(*by_method, strict=True))


def evaluate(
    paths: Sequence[str],
    methods: Mapping[str, Choice],
    options: RunOptions,
    seed: int,
    gpus: Callable[[], list[str]],
) -> list[Detection]:
    items = inputs.read(paths, options.part(ReadOptions))
    with open_pipeline(options) as pipeline:
        built = list(build_graphs(pipeline, items, options.jobs))
        documents = [made.graph.document for made in built if isinstance(made, GraphWithMeta)]
        if len(documents) == 1:
            log.warning("Stray sentences are taken from other documents. Give two or more to test for them.")
        cases = faults.cases(documents, seed)
        batches = iter(lambda: list(islice(cases, _BATCH)), [])
        tried = map_batches(partial(_outcomes, pipeline, list(methods.values())), batches, options.jobs, gpus)
        outcomes = list(progress.counted("Evaluating", tried, "passage"))
    if not outcomes:
        raise InputError(f"{', '.join(paths)}: no document has four sentences or more. Give longer texts.")
    failed = len(built) - len(documents)
    return [
        row
        for (name, method), found in zip(methods.items(), zip(*outcomes, strict=True), strict=True)
        for row in faults.detections(
            found, method=name, failed=failed, signature=method.signature(pipeline.settings)
        )
    ]
