"""The `evaluate` command: put each document to each method, on all cores, and give the rows and the plot."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ..errors import InputError, UsageError
from ..graph import GraphWithMeta
from ..models.load import LazyModel, check_device, load_model
from ..options import MethodOptions, RunOptions, check_choice
from ..readers import ReadOptions, Unreadable
from ..results import Accuracy, Correlation, Detection
from ..runtime import progress
from ..runtime.files import replacing
from ..scoring import inputs
from ..scoring.batch import Pipeline, parse_and_link
from ..scoring.parallel import local_gpus, map_batches
from ..scoring.scorer import build_graphs, open_pipeline
from ..training.corruptions import to_graphs
from . import faults, statistics
from .tasks import Task, Trial, pair_trial, run_trial

log = logging.getLogger("coherence")
Models = Mapping[str, LazyModel]  # by the label of its rows
_PLOTS = (".png", ".svg", ".pdf")
_CASES_PER_BATCH = 24


def evaluate(
    task: Task,
    paths: Sequence[str],
    methods: Sequence[str],
    model_names: Sequence[str],
    options: RunOptions,
    *,
    exhaustive: bool,
    by_length: bool,
    plot: Path | None,
) -> list[Accuracy] | list[Correlation] | list[Detection]:
    _check(task, by_length, plot)
    if plot:
        inputs.check_output(plot, paths)
    models = _load_models(methods, model_names, options.part(MethodOptions))
    device = options.device if any(model.name == "rgcn" for model in models.values()) else "cpu"
    gpus = partial(local_gpus, device, options.backend)
    if task.name == "faults":
        return _detect_faults(paths, models, options, task.seed, gpus)

    if not exhaustive:
        task = replace(task, word_budget=min(model.word_budget for model in models.values()))
    trials, failed = _run_trials(task, paths, models, options, gpus)
    usable = [trial for trial in trials if trial.outcomes or trial.scores]
    if not usable:
        raise InputError(f"{', '.join(paths)}: no document is long enough for this test. Give longer texts.")
    signatures = [model.signature(usable[0].settings) for model in models.values()]
    comparison = statistics.Comparison(
        [*models, statistics.BASELINE], [*signatures, None], len(trials) - len(usable), failed, task.seed
    )
    bands = statistics.by_length_band(usable, by_length or bool(plot))
    rows: list[Accuracy] | list[Correlation]
    if task.name == "ratings":
        rows = [row for length, some in bands for row in statistics.correlations(some, length, comparison)]
    else:
        rows = [row for length, some in bands for row in statistics.accuracies(some, length, comparison)]
    if plot:
        _plot(rows, plot)
    return rows


def _check(task: Task, by_length: bool, plot: Path | None) -> None:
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
    if task.name == "faults" and (by_length or plot):
        raise UsageError("faults are planted in passages of one length. Leave out --by-length and --plot.")


def _load_models(methods: Sequence[str], names: Sequence[str], options: MethodOptions) -> Models:
    check_device(options)
    for method in methods:
        check_choice("method", method)
    methods = methods or ([] if names else ["rgcn"])
    by_method = {method: load_model(replace(options, method=method)) for method in methods}
    return by_method | {name: load_model(replace(options, model=name)) for name in names}


def _trial_batch(
    pipeline: Pipeline, models: Models, task: Task, batch: Sequence[inputs.Item]
) -> list[Trial | Unreadable]:
    methods = [model.method() for model in models.values()]
    graphs = parse_and_link(pipeline, batch)
    return [built if isinstance(built, Unreadable) else run_trial(built, methods, task) for built in graphs]


def _run_trials(
    task: Task, paths: Sequence[str], models: Models, options: RunOptions, gpus: Callable[[], list[str]]
) -> tuple[list[Trial], int]:
    """A trial for each document or pair, and how many inputs failed."""
    if task.name in ("shuffle", "insertion") and task.word_budget < math.inf and not task.permutations:
        log.info("This model reads each order in full, so long texts get fewer. --exhaustive tries them all.")
    paired = task.name == "pairs"
    items = inputs.read_pairs(paths) if paired else inputs.read(paths, options.part(ReadOptions))
    results: list[Trial | None] = []
    with open_pipeline(options, parsing=inputs.has_texts(paths)) as pipeline:
        found = map_batches(
            partial(_trial_batch, pipeline, models, task), inputs.batches(items), options.jobs, gpus
        )
        for result in progress.counted("Evaluating", found):
            if isinstance(result, Unreadable):
                log.error("%s", result.reason)
            results.append(result if isinstance(result, Trial) else None)
    if paired:
        sides = zip(results[::2], results[1::2], strict=True)
        return [pair_trial(a, b, len(models)) for a, b in sides if a and b], results.count(None)
    return [trial for trial in results if trial], results.count(None)


def _fault_batch(
    pipeline: Pipeline, models: Models, cases: Sequence[faults.Case]
) -> list[tuple[faults.Outcome, ...]]:
    graphs = to_graphs([case.example for case in cases], pipeline.parser, pipeline.link)
    by_model = (map(faults.outcome, cases, model.method().score_all(graphs)) for model in models.values())
    return list(zip(*by_model, strict=True))


def _detect_faults(
    paths: Sequence[str], models: Models, options: RunOptions, seed: int, gpus: Callable[[], list[str]]
) -> list[Detection]:
    items = inputs.read(paths, options.part(ReadOptions))
    with open_pipeline(options) as pipeline:
        built = list(build_graphs(pipeline, items, options.jobs))
        documents = [item.graph.document for item in built if isinstance(item, GraphWithMeta)]
        if len(documents) == 1:
            log.warning("Stray sentences are taken from other documents. Give two or more to test for them.")
        cases = faults.cases(documents, seed)
        batches = iter(lambda: list(islice(cases, _CASES_PER_BATCH)), [])
        found = map_batches(partial(_fault_batch, pipeline, models), batches, options.jobs, gpus)
        outcomes = list(progress.counted("Evaluating", found, "passage"))
    if not outcomes:
        raise InputError(f"{', '.join(paths)}: no document has four sentences or more. Give longer texts.")
    failed = len(built) - len(documents)
    return [
        row
        for (name, model), some in zip(models.items(), zip(*outcomes, strict=True), strict=True)
        for row in faults.detections(
            some, method=name, failed=failed, signature=model.signature(pipeline.settings)
        )
    ]


def _plotted(row: Accuracy | Correlation) -> float:
    if isinstance(row, Accuracy):
        return row.accuracy
    return row.spearman if row.group_spearman is None else row.group_spearman


def _plot(rows: Sequence[Accuracy | Correlation], path: Path) -> None:
    """Each method's result against document length."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for method in dict.fromkeys(row.method for row in rows):
        points = [row for row in rows if row.method == method and row.length != "all"]
        lengths = [f"{row.length}\nn = {row.documents}" for row in points]
        axes.plot(lengths, [_plotted(row) for row in points], marker="o", label=method.replace("$", r"\$"))
        axes.fill_between(lengths, [row.low for row in points], [row.high for row in points], alpha=0.15)
    axes.set(xlabel="Sentences", ylabel="Accuracy (%)" if isinstance(rows[0], Accuracy) else "Spearman's rho")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=150)
