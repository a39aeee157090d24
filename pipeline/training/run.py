"""The whole of `train`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError, UsageError
from ..models import ratings
from ..models.base import Method
from ..models.devices import choose_device
from ..models.examples import Examples
from ..models.load import Choice, choose
from ..models.model_file import ModelFile, read_model, write_model
from ..options import CHOICES, File, MethodOptions, RunOptions
from ..readers import ReadOptions
from ..results import Trained
from ..runtime.files import check_writable
from ..scoring import inputs
from ..scoring.batch import Pipeline
from ..scoring.scorer import build_graphs, open_pipeline
from . import material
from .material import Side

if TYPE_CHECKING:
    from ..models.rgcn.word_vectors import WordVectors

log = logging.getLogger("coherence")


@dataclass(frozen=True)
class Training:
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


class _Fitted(NamedTuple):
    model: ModelFile
    epoch: int | None
    accuracy: float
    before: float | None
    after: float


def _word_vectors(path: Path | None, examples: Examples) -> "WordVectors":
    from ..models.rgcn.word_vectors import WordVectors, read_word2vec

    if path:
        return read_word2vec(
            path, {t for graph in examples.graphs() for s in graph.sentences for t in s.tokens}
        )
    from ..spacy_model import spacy_vectors

    return WordVectors.of(*spacy_vectors())


def _check(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: Training, options: RunOptions
) -> None:
    if not paths:
        raise UsageError("Nothing to train on. Give files or folders.")
    if asked.method not in ("rgcn", "grid"):
        raise UsageError(f"{asked.method} has nothing to train. Choose rgcn or grid.")
    if any(
        value is not None and not value > 0 for value in (asked.epochs, asked.batch_size, asked.learning_rate)
    ):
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


def _agreement(method: Method, dev: Side, asked: Training) -> tuple[float, float]:
    """The held-out accuracy in percent, and the figure to report: for ratings, the mean rho within groups."""
    if not asked.rating_field:
        return (accuracy := dev.examples.accuracy(method)), accuracy
    from ..evaluation.statistics import spearman

    rhos, right = [], []
    for group in ratings.grouped(dev.rated):
        scores, rated = np.array([[method.value(text.graph), text.rating] for text in group]).T
        rhos.append(spearman(scores, rated))
        right += list((scores[:, None] > scores)[rated[:, None] > rated])
    return 100 * float(np.mean(right)), float(np.mean(rhos))


def _adapt_reader(start: Choice, train: Side, dev: Side, asked: Training, pipeline: Pipeline) -> _Fitted:
    from ..models.reading import adapting
    from ..models.reading.method import Reading
    from . import planted

    method = start.method()
    assert isinstance(method, Reading)
    if bool(train.rated) != bool(dev.rated):
        raise UsageError("--dev must hold what the other files do: documents, or rated pairs.")
    if train.rated:
        before = _agreement(method, dev, asked)[1]
        method.model = adapting.to_ratings(method, *zip(*train.rated, strict=True))
        accuracy, after = _agreement(method, dev, asked)
        return _Fitted(method.model, None, accuracy, before, after)
    given = {name: getattr(asked, name) for name in ("epochs", "batch_size", "learning_rate", "seed")}
    schedule = adapting.Schedule(**{name: value for name, value in given.items() if value is not None})
    realise = partial(planted.graphs, parser=pipeline.parser, link=pipeline.link)
    model, epoch, before, after = adapting.to_texts(
        method, train.examples.documents, dev.examples.documents, realise, schedule
    )
    return _Fitted(model, epoch, after, before, after)


def _fit(
    start: Choice | None, train: Side, dev: Side, asked: Training, options: RunOptions, checkpoint: Path
) -> _Fitted:
    examples = train.examples
    # With no edge to learn from, the knowledge weights would stay random and harm later scores.
    knowledge = "knowledge" not in asked.without and any(graph.links for graph in examples.graphs())
    method: Method
    if asked.method == "grid":
        from ..models import grid

        model, accuracy = grid.fit(examples, dev.examples, knowledge=knowledge, seed=asked.seed)
        epoch, method = None, grid.Grid(model.arrays["weights"])
    else:
        from ..models.rgcn.fitting import Recipe, fit
        from ..models.rgcn.method import Rgcn, load_network

        relations = [
            r for r in CHOICES["without"] if r not in asked.without and (knowledge or r != "knowledge")
        ]
        schedule = asked.epochs, asked.batch_size, asked.learning_rate, asked.seed
        weights = read_model(start.model) if start and start.model else None
        recipe = Recipe(asked.architecture, relations, *schedule, options.backend, options.device, weights)
        model, accuracies = fit(
            examples, dev.examples, recipe, partial(_word_vectors, asked.vectors, examples), checkpoint
        )
        accuracy, epoch = max((value, number) for number, value in enumerate(accuracies, 1))
        method = Rgcn(load_network(model))
    before = _agreement(start.method(), dev, asked)[1] if start else None
    after = _agreement(method, dev, asked)[1] if asked.rating_field else accuracy
    return _Fitted(model, epoch, accuracy, before, after)


def _start(asked: Training, options: RunOptions, output: Path) -> Choice | None:
    """The model to adapt."""
    if asked.from_model is None:
        return None
    start = choose(replace(options.part(MethodOptions), model=asked.from_model))
    if "grid" in (start.name, asked.method):
        raise UsageError("A grid model is always trained afresh. Leave out --from.")
    if asked.without or asked.vectors or asked.architecture == "paper":
        raise UsageError("--from keeps the model's shape. Leave out --architecture, --without and --vectors.")
    check_writable(output, [str(start.model)])
    return start


def train(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: Training, options: RunOptions
) -> Trained:
    _check(paths, dev_paths, output, asked, options)
    start, checkpoint = _start(asked, options, output), output.with_name(f"{output.name}.checkpoint")
    parsing = inputs.has_texts([*paths, *dev_paths]) or bool(start and start.reads)
    with open_pipeline(options, parsing=parsing) as pipeline:
        build = partial(build_graphs, pipeline, jobs=options.jobs)
        taught, dev, failed = material.gather(
            paths,
            dev_paths,
            options.part(ReadOptions),
            build,
            asked.rating_field,
            asked.group_field,
            asked.seed,
        )
        adapted = _adapt_reader(start, taught, dev, asked, pipeline) if start and start.reads else None
    fitted = adapted or _fit(start, taught, dev, asked, options, checkpoint)
    if fitted.before is not None and fitted.after <= fitted.before:
        log.warning(
            "On the held-out texts it is no better than %s. Give more, or keep that.", asked.from_model
        )
    write_model(output, fitted.model)
    checkpoint.unlink(missing_ok=True)
    return Trained(
        model=str(output),
        method=asked.method,
        examples=len(taught.rated) if asked.rating_field else len(taught.examples),
        failed=failed,
        epoch=fitted.epoch,
        dev_accuracy=fitted.accuracy,
        measure="spearman" if asked.rating_field else "accuracy",
        before=fitted.before,
        after=fitted.after,
    )
