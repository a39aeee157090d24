"""The `train` command: check its options, load the datasets, fit one kind of model, and write it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ..errors import InputError, UsageError
from ..graph import Floats
from ..models.base import Method, seeded_rng, shuffles
from ..models.devices import choose_device
from ..models.graph_methods import Grid, grid_features
from ..models.load import LazyModel, from_file, load_model
from ..models.model_file import ModelFile, digest, read_model, write_model
from ..options import CHOICES, File, MethodOptions, RunOptions
from ..readers import ReadOptions
from ..results import Trained
from ..runtime import process
from ..runtime.files import check_writable
from ..scoring import inputs
from ..scoring.scorer import build_graphs, open_pipeline
from .corruptions import to_graphs
from .datasets import SHUFFLES, Dataset, load_datasets, rated_groups, read_word2vec

if TYPE_CHECKING:
    from ..models.rgcn import OrderModel
    from ..models.standard import StandardModel

log = logging.getLogger("coherence")
_SVM_PENALTIES = (0.001, 0.01, 0.1, 1.0)
# A model that is already trained would forget what it knows at the full learning rate.
_FINE_TUNING_RATE = 1 / 8


@dataclass(frozen=True)
class TrainOptions:
    method: str
    architecture: str
    without: Sequence[str]
    vectors: Path | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    seed: int
    from_model: File | None = None
    rating_field: str | None = None
    group_field: str | None = None


class _Job(NamedTuple):
    start: LazyModel | None  # the model to adapt
    data: Dataset
    dev: Dataset
    asked: TrainOptions
    options: RunOptions
    checkpoint: Path


class _Fitted(NamedTuple):
    """`before` and `after` are the dev measure of the model that was adapted, and of this one."""

    file: ModelFile
    epoch: int | None
    accuracy: float
    before: float | None
    after: float


def train(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: TrainOptions, options: RunOptions
) -> Trained:
    _check(paths, dev_paths, output, asked, options)
    start, checkpoint = _start(asked, options, output), output.with_name(f"{output.name}.checkpoint")
    with open_pipeline(options, parsing=inputs.has_texts([*paths, *dev_paths])) as pipeline:
        build, reading = partial(build_graphs, pipeline, jobs=options.jobs), options.part(ReadOptions)
        data, dev, failed = load_datasets(
            paths, dev_paths, reading, build, asked.rating_field, asked.group_field, asked.seed
        )
    architecture = start.architecture if start else "grid" if asked.method == "grid" else asked.architecture
    fitted = _TRAINERS[str(architecture)](_Job(start, data, dev, asked, options, checkpoint))
    if fitted.before is not None and fitted.after <= fitted.before:
        log.warning(
            "On the held-out texts it is no better than %s. Give more, or keep that.", asked.from_model
        )
    write_model(output, fitted.file)
    checkpoint.unlink(missing_ok=True)
    return Trained(
        model=str(output),
        method=asked.method,
        examples=len(data.rated) if asked.rating_field else len(data),
        failed=failed,
        epoch=fitted.epoch,
        dev_accuracy=fitted.accuracy,
        measure="spearman" if asked.rating_field else "accuracy",
        before=fitted.before,
        after=fitted.after,
    )


def _check(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: TrainOptions, options: RunOptions
) -> None:
    if not paths:
        raise UsageError("Nothing to train on. Give files or folders.")
    if asked.method not in ("rgcn", "grid"):
        raise UsageError(f"{asked.method} has nothing to train. Choose rgcn or grid.")
    numbers = asked.epochs, asked.batch_size, asked.learning_rate
    if not all(number is None or number > 0 for number in numbers):
        raise UsageError("Epochs, batch size and learning rate must be above 0.")
    if asked.group_field and not asked.rating_field:
        raise UsageError("--group-field groups ratings. Name their field with --rating-field.")
    if asked.vectors and (asked.method, asked.architecture) != ("rgcn", "paper"):
        raise UsageError("Only the paper's RGCN takes --vectors. Add --architecture paper.")
    if asked.vectors and not asked.vectors.is_file():
        raise InputError(f"{asked.vectors} does not exist. Give a word2vec file, or leave out --vectors.")
    inputs.check_output(output, [*paths, *dev_paths], asked.vectors)
    if asked.method == "rgcn" and options.device == "cuda":
        choose_device(options.device, options.backend)


def _start(asked: TrainOptions, options: RunOptions, output: Path) -> LazyModel | None:
    """The model to adapt."""
    if asked.from_model is None:
        return None
    start = load_model(replace(options.part(MethodOptions), model=asked.from_model, coreference=False))
    if "grid" in (start.name, asked.method):
        raise UsageError("A grid model is always trained afresh. Leave out --from.")
    if start.architecture not in _TRAINERS:
        raise UsageError(
            f"{asked.from_model} was adapted from an earlier default model. It still scores, but "
            "cannot learn more. Adapt the present one to all your texts with --from standard."
        )
    if asked.without or asked.vectors or asked.architecture == "paper":
        raise UsageError("--from keeps the model's shape. Leave out --architecture, --without and --vectors.")
    check_writable(output, [str(start.path)])
    return start


def _measure(method: Method, dev: Dataset, asked: TrainOptions) -> tuple[float, float]:
    """The dev accuracy in percent, and the figure to report: for ratings, the mean rho within groups."""
    if not asked.rating_field:
        return (accuracy := dev.accuracy(method)), accuracy
    from ..evaluation.statistics import spearman

    rhos, right = [], []
    for group in rated_groups(dev.rated):
        scores, ratings = np.array([[method.value(text.graph), text.rating] for text in group]).T
        rhos.append(spearman(scores, ratings))
        right += list((scores[:, None] > scores)[ratings[:, None] > ratings])
    return 100 * float(np.mean(right)), float(np.mean(rhos))


def _relations(data: Dataset, asked: TrainOptions) -> list[str]:
    # With no edge to learn from, the knowledge weights would stay random and harm later scores.
    unlinked = [] if any(graph.links for graph in data.graphs()) else ["knowledge"]
    return [name for name in CHOICES["without"] if name not in (*asked.without, *unlinked)]


def _adapt_standard(job: _Job) -> _Fitted:
    from . import adapt

    start, data, dev, asked, options, _ = job
    assert start and start.path
    if bool(data.rated) != bool(dev.rated):
        raise UsageError("--dev must hold what the other files do: documents, or rated pairs.")
    model, file = cast("StandardModel", start.method()), read_model(start.path)
    if data.rated:
        before = _measure(model, dev, asked)[1]
        weights, epoch = adapt.to_ratings(model, data.rated), None
        accuracy, after = _measure(model, dev, asked)
    else:
        schedule = adapt.SCHEDULE.overridden(asked)
        # It learns from corrupted texts, which are parsed afresh.
        with open_pipeline(options) as pipeline:
            parse = partial(to_graphs, parser=pipeline.parser, link=pipeline.link)
            weights, epoch, before, after = adapt.to_texts(
                model, data.documents, dev.documents, parse, schedule
            )
        accuracy = after
    arrays = {**file.arrays, **{name: tensor.cpu().numpy() for name, tensor in weights.items()}}
    return _Fitted(ModelFile(file.settings, arrays), epoch, accuracy, before, after)


def _new_order_model(data: Dataset, asked: TrainOptions) -> "OrderModel":
    from ..models.torch_state import float32, seeded
    from ..nlp.spacy_model import spacy_vectors
    from .order_models import new_fast_model, new_paper_model

    with float32(), seeded(asked.seed):
        if asked.architecture != "paper":
            return new_fast_model(_relations(data, asked), data, asked.seed)
        words = {
            token for graph in data.graphs() for sentence in graph.sentences for token in sentence.tokens
        }
        vectors = read_word2vec(asked.vectors, words) if asked.vectors else spacy_vectors()
        return new_paper_model(_relations(data, asked), *vectors)


def _fit_order_model(job: _Job) -> _Fitted:
    from .order_models import RECIPES, fit

    start, data, dev, asked, options, checkpoint = job
    source = start.path if start else asked.vectors
    if start:
        model = cast("OrderModel", start.method())
    else:
        device = choose_device(options.device, options.backend)
        model = _new_order_model(data, asked).use_backend(options.backend).to(device)
    before = _measure(model, dev, asked)[1] if start else None
    recipe = RECIPES[model.architecture]
    rate = recipe.schedule.learning_rate * (_FINE_TUNING_RATE if start else 1)
    recipe = recipe._replace(schedule=replace(recipe.schedule, learning_rate=rate).overridden(asked))
    fingerprint = f"{model.architecture} {source and digest(source)}"
    accuracies = fit(model, recipe, data, dev, checkpoint, fingerprint)
    accuracy, epoch = max((value, number) for number, value in enumerate(accuracies, 1))
    file, after = model.to_file(), accuracy
    if asked.rating_field:  # Measured as it is stored, which may be in half precision.
        after = _measure(from_file(file, MethodOptions(device="cpu")), dev, asked)[1]
    return _Fitted(file, epoch, accuracy, before, after)


def _fit_grid(job: _Job) -> _Fitted:
    """The SVM's penalty is chosen on dev, and the smallest wins a tie."""
    data, dev, asked = job.data, job.dev, job.asked
    knowledge = "knowledge" in _relations(data, asked)
    differences, held_out = (_grid_differences(side, knowledge, asked.seed) for side in (data, dev))
    tried = [_ranking_svm(differences, penalty) for penalty in _SVM_PENALTIES]
    accuracies = [100 * float(np.mean(held_out @ weights > 0)) for weights in tried]
    best = int(np.argmax(accuracies))
    settings = {"method": "grid", "architecture": "grid", "penalty": _SVM_PENALTIES[best]}
    after = _measure(Grid(tried[best]), dev, asked)[1] if asked.rating_field else accuracies[best]
    return _Fitted(ModelFile(settings, {"weights": tried[best]}), None, accuracies[best], None, after)


def _grid_differences(data: Dataset, knowledge: bool, seed: int) -> Floats:
    """The features of each better text less those of its worse one."""
    rows = []
    for graph in data.documents:
        wrong = shuffles(len(graph), SHUFFLES, seeded_rng(seed, graph.document.id))
        found = grid_features(graph, [range(len(graph)), *wrong], knowledge)
        rows.append(found[0] - found[1:])
    for pair in data.pairs:
        better, worse = (grid_features(graph, [range(len(graph))], knowledge) for graph in pair)
        rows.append(better - worse)
    return np.vstack(rows)


def _ranking_svm(differences: Floats, penalty: float) -> Floats:
    with process.importing_sklearn():
        from sklearn.svm import LinearSVC

    # The floor keeps a transition that is hardly ever seen from getting a huge weight.
    spread = np.sqrt((differences**2).mean(0))
    scale = spread + spread.mean() + 1e-12
    if len(differences) == 1:
        differences = np.vstack([differences, differences])
    signs = np.resize([1, -1], len(differences))
    svm = LinearSVC(C=penalty, fit_intercept=False, dual=False)
    svm.fit(differences / scale * signs[:, None], signs)
    return np.asarray(svm.coef_[0] / scale)


_TRAINERS = {
    "grid": _fit_grid,
    "paper": _fit_order_model,
    "edge-aware": _fit_order_model,
    "deberta": _adapt_standard,
}
