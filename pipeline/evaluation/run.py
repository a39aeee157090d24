"""The whole of `evaluate`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import InputError, UsageError
from ..models.load import Choice, check_device, choose
from ..options import MethodOptions, RunOptions, check_choice
from ..readers import ReadOptions, Unreadable
from ..results import Accuracy, Correlation, Detection
from ..runtime import progress
from ..scoring import inputs
from ..scoring.batch import Pipeline, parse_and_link
from ..scoring.parallel import local_gpus, map_batches
from ..scoring.scorer import open_pipeline
from . import summary
from .trials import Task, Trial, trial

log = logging.getLogger("coherence")
_PLOTS = (".png", ".svg", ".pdf")


def _trials(
    pipeline: Pipeline, choices: Sequence[Choice], task: Task, batch: Sequence[inputs.Item]
) -> list[Trial | Unreadable]:
    methods = [choice.method() for choice in choices]
    graphs = parse_and_link(pipeline, batch)
    return [built if isinstance(built, Unreadable) else trial(built, methods, task) for built in graphs]


def _choices(names: Sequence[str], models: Sequence[str], options: MethodOptions) -> dict[str, Choice]:
    """Each method and each model, by its row's label."""
    check_device(options)
    for name in names:
        check_choice("method", name)
    named = {name: choose(replace(options, method=name)) for name in names or ([] if models else ["rgcn"])}
    return named | {path: choose(replace(options, model=path)) for path in models}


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
    if plot and plot.suffix.lower() not in _PLOTS:
        raise UsageError(f"Cannot draw {plot}. End its name in one of {', '.join(_PLOTS)}.")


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
    if plot:
        inputs.check_output(plot, paths)
    methods = _choices(names, models, options.part(MethodOptions))
    device = options.device if any(choice.name == "rgcn" for choice in methods.values()) else "cpu"
    gpus = partial(local_gpus, device, options.backend)
    if task.name == "faults":
        if by_length or plot:
            raise UsageError(
                "faults are planted in passages of one length. Leave out --by-length and --plot."
            )
        from . import fault_trials

        return fault_trials.evaluate(paths, methods, options, task.seed, gpus)
    task = replace(task, exhaustive=task.exhaustive or not any(choice.reads for choice in methods.values()))
    if task.name in ("shuffle", "insertion") and not task.exhaustive and not task.permutations:
        log.info("This model reads each order in full, so long texts get fewer. --exhaustive tries them all.")
    items = (
        inputs.read_pairs(paths) if task.name == "pairs" else inputs.read(paths, options.part(ReadOptions))
    )
    results: list[Trial | Unreadable] = []
    with open_pipeline(options, parsing=inputs.has_texts(paths)) as pipeline:
        function = partial(_trials, pipeline, list(methods.values()), task)
        found = map_batches(function, inputs.batches(items), options.jobs, gpus)
        for result in progress.counted("Evaluating", found):
            if isinstance(result, Unreadable):
                log.error("%s", result.reason)
            results.append(result)

    trials = [result for result in results if isinstance(result, Trial)]
    failed = len(results) - len(trials)
    if task.name == "pairs":
        sides = zip(results[::2], results[1::2], strict=True)
        trials = [
            summary.paired(a, b, len(methods))
            for a, b in sides
            if isinstance(a, Trial) and isinstance(b, Trial)
        ]
    usable = [tried for tried in trials if tried.outcomes or tried.scores]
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
        from .plot import plot as draw

        draw(rows, plot)
    return rows
