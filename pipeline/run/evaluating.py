"""The whole of `evaluate`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .. import progress
from ..errors import InputError, UsageError
from ..evaluation import summary
from ..evaluation.trials import Task, Trial, trial
from ..options import RunOptions
from ..results import Accuracy, Correlation, Detection
from ..text.readers import Unreadable
from ..writing import check_writable
from . import building, inputs
from .choosing import Choice, settle
from .spreading import spread

log = logging.getLogger("coherence")
_PLOTS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class _Evaluation:
    job: building.Job
    methods: Sequence[Choice]
    task: Task


class _TrialStage:
    def __init__(self, run: _Evaluation) -> None:
        self._task, self._builder = run.task, building.Builder(run.job)
        self._scorers = [method.scorer() for method in run.choosing]

    def close(self) -> None:
        self._builder.close()

    def __call__(self, chunk: Sequence[inputs.Item]) -> list[Trial | Unreadable]:
        return [
            built if isinstance(built, Unreadable) else trial(built, self._scorers, self._task)
            for built in self._builder(chunk)
        ]


def _methods(names: Sequence[str], models: Sequence[str], options: RunOptions) -> dict[str, Choice]:
    """Each method by its row's label. A model stands in for the shipped one of its method."""
    trained = {path: settle(replace(options, model=path)) for path in models}
    chosen: dict[str, Choice] = {}
    for name in names or ([] if models else ["rgcn"]):
        own = {path: method for path, method in trained.items() if method.name == name}
        chosen |= own or {name: settle(replace(options, method=name))}
    return chosen | trained


def _check(task: Task, plot: Path | None) -> None:
    if task.shuffles < 1 or task.block < 1 or task.seed < 0:
        raise UsageError(
            "The number of shuffles and the block size must be at least 1, and the seed at least 0."
        )
    if task.name != "shuffle" and (task.fix_first or task.block > 1 or task.permutations):
        raise UsageError(
            f"--fix-first, --block and --permutations are for shuffle, not {task.name}. Leave them out."
        )
    if task.permutations and (task.fix_first or task.block > 1):
        raise UsageError("--permutations uses the corpus's own orders. Leave out --fix-first and --block.")
    if plot:
        if plot.suffix.lower() not in _PLOTS:
            raise UsageError(f"Cannot draw {plot}. End its name in one of {', '.join(_PLOTS)}.")
        check_writable(plot)


def evaluate(
    task: Task,
    paths: Sequence[str],
    names: Sequence[str],
    models: Sequence[str],
    options: RunOptions,
    *,
    by_length: bool,
    plot: Path | None,
) -> list[Accuracy] | list[Correlation] | list[Detection]:
    _check(task, plot)
    methods = _methods(names, models, options)
    if task.name == "faults":
        if by_length or plot:
            raise UsageError(
                "faults are planted in passages of one length. Leave out --by-length and --plot."
            )
        from . import fault_trials

        return fault_trials.evaluate(paths, methods, options, task.seed)
    task = replace(task, exhaustive=task.exhaustive or not any(own.reads for own in methods.values()))
    if task.name in ("shuffle", "insertion") and not task.exhaustive and not task.permutations:
        log.info("This model reads each order in full, so long texts get fewer. --exhaustive tries them all.")
    items = inputs.read_pairs(paths) if task.name == "pairs" else inputs.read(paths, options)
    results: list[Trial | Unreadable] = []
    with (
        building.job(options, parsing=inputs.has_texts(paths)) as job,
        progress.bar("Evaluating", unit="doc") as advance,
    ):
        run = _Evaluation(job, list(methods.values()), task)
        for result in spread(_TrialStage, run, inputs.chunks(building.watched(items)), options.jobs):
            if isinstance(result, Unreadable):
                log.error("%s", result.reason)
            results.append(result)
            advance(1)

    trials = [result for result in results if isinstance(result, Trial)]
    failed = len(results) - len(trials)
    if task.name == "pairs":
        sides = zip(results[::2], results[1::2], strict=True)
        trials = [
            summary.paired(a, b, len(methods))
            for a, b in sides
            if isinstance(a, Trial) and isinstance(b, Trial)
        ]
    usable = [own for own in trials if own.outcomes or own.scores]
    if not usable:
        raise InputError(f"{', '.join(paths)}: no document is long enough for this test. Give longer texts.")
    signatures = [method.signature(usable[0].settings) for method in methods.values()]
    contest = summary.Contest(
        [*methods, summary.BASELINE], [*signatures, None], len(trials) - len(usable), failed, task.seed
    )
    strata = list(summary.strata(usable, by_length or bool(plot)))
    rows: list[Accuracy] | list[Correlation]
    if task.name == "ratings":
        rows = [row for length, some in strata for row in summary.correlations(some, length, contest)]
    else:
        rows = [row for length, some in strata for row in summary.accuracies(some, length, contest)]
    if plot:
        from ..evaluation.plot import plot as draw

        draw(rows, plot)
    return rows
