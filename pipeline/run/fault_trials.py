"""The whole of `evaluate faults`."""

import logging
from collections.abc import Mapping, Sequence
from itertools import islice

from .. import progress
from ..errors import InputError
from ..evaluation import faults
from ..graph.built import Built
from ..options import RunOptions
from ..results import Detection
from . import building, inputs, planted
from .choosing import Choice
from .spreading import spread

log = logging.getLogger("coherence")
_CHUNK = 24


class _Stage:
    def __init__(self, run: tuple[building.Job, Sequence[Choice]]) -> None:
        self._builder, self._scorers = building.Builder(run[0]), [method.scorer() for method in run[1]]

    def close(self) -> None:
        self._builder.close()

    def __call__(self, cases: Sequence[faults.Case]) -> list[tuple[faults.Outcome, ...]]:
        graphs = planted.graphs([case.draft for case in cases], self._builder.link)
        return list(
            zip(*(map(faults.outcome, cases, own.score_all(graphs)) for own in self._scorers), strict=True)
        )


def evaluate(
    paths: Sequence[str], methods: Mapping[str, Choice], options: RunOptions, seed: int
) -> list[Detection]:
    items = inputs.read(paths, options)
    with building.job(options) as job:
        built = list(building.graphs(items, job))
        documents = [own.graph.document for own in built if isinstance(own, Built)]
        if len(documents) == 1:
            log.warning("Stray sentences are taken from other documents. Give two or more to test for them.")
        cases, outcomes = faults.cases(documents, seed), []
        chunks = iter(lambda: list(islice(cases, _CHUNK)), [])
        with progress.bar("Evaluating", unit="passage") as advance:
            for found in spread(_Stage, (job, list(methods.values())), chunks, options.jobs):
                outcomes.append(found)
                advance(1)
    if not outcomes:
        raise InputError(f"{', '.join(paths)}: no document has four sentences or more. Give longer texts.")
    failed = len(built) - len(documents)
    return [
        row
        for (name, method), own in zip(methods.items(), zip(*outcomes, strict=True), strict=True)
        for row in faults.detections(
            own, method=name, failed=failed, signature=method.signature(job.settings)
        )
    ]
