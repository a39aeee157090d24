"""The whole of `train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, UsageError
from ..graph import DocumentGraph
from ..graph.built import Built
from ..options import CHOICES, Options
from ..results import Trained
from ..scorers.examples import Examples
from ..scorers.model_file import ModelFile, write_model
from ..writing import check_writable
from . import building, inputs

if TYPE_CHECKING:
    from ..scorers.rgcn.word_vectors import WordVectors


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


def _examples(paths: Sequence[str], job: building.Job) -> tuple[Examples, int]:
    """The usable examples, and how many inputs failed. A file that is named twice is read once."""
    pairs = {inputs.holds_pairs(path) for path in paths}
    if len(pairs) > 1:
        raise UsageError("Some files hold rated pairs and some hold documents. Train on one kind at a time.")
    read: dict[str, list[DocumentGraph | None]] = {}
    failed = 0
    for path in dict.fromkeys(paths):
        items = inputs.read_pairs([path]) if True in pairs else inputs.read([path], job.options)
        built = list(building.graphs(items, job))
        failed += sum(not isinstance(own, Built) for own in built)
        read[path] = [own.graph if isinstance(own, Built) and len(own.graph) > 1 else None for own in built]
    graphs = [graph for path in paths for graph in read[path]]
    if True in pairs:
        return Examples(
            pairs=[(a, b) for a, b in zip(graphs[::2], graphs[1::2], strict=True) if a and b]
        ), failed
    return Examples([graph for graph in graphs if graph]), failed


def _word_vectors(path: Path | None, examples: Examples) -> "WordVectors":
    from ..scorers.rgcn.word_vectors import WordVectors, read_word2vec

    if path:
        return read_word2vec(
            path, {t for graph in examples.graphs() for s in graph.sentences for t in s.tokens}
        )
    from ..text.vectors import spacy_vectors

    return WordVectors.of(*spacy_vectors())


def _check(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: Training, options: Options
) -> None:
    if not paths:
        raise UsageError("Nothing to train on. Give files or folders.")
    if asked.method not in ("rgcn", "grid"):
        raise UsageError(f"{asked.method} has nothing to train. Choose rgcn or grid.")
    if any(
        value is not None and not value > 0 for value in (asked.epochs, asked.batch_size, asked.learning_rate)
    ):
        raise UsageError("Epochs, batch size and learning rate must be above 0.")
    if asked.vectors and (asked.method, asked.architecture) != ("rgcn", "paper"):
        raise UsageError("Only the paper's RGCN takes --vectors. Add --architecture paper.")
    if asked.vectors and not asked.vectors.is_file():
        raise InputError(f"{asked.vectors} does not exist. Give a word2vec file, or leave out --vectors.")
    check_writable(output, [*paths, *dev_paths])
    if asked.method == "rgcn":
        from ..scorers.rgcn.messages import choose_device

        choose_device(options.device, options.backend)


def train(
    paths: Sequence[str], dev_paths: Sequence[str], output: Path, asked: Training, options: Options
) -> Trained:
    _check(paths, dev_paths, output, asked, options)
    with building.job(options, parsing=inputs.has_texts([*paths, *dev_paths])) as job:
        examples, failed = _examples(paths, job)
        dev, dev_failed = _examples(dev_paths, job)
    if not dev_paths:
        examples, dev = examples.split(asked.seed)
    if not examples or not dev:
        empty = ", ".join(dev_paths if examples else paths)
        raise InputError(f"{empty}: no document has two sentences or more. Give longer texts.")

    # With no edge to learn from, the knowledge weights would stay random and harm later scores.
    knowledge = "knowledge" not in asked.without and any(graph.links for graph in examples.graphs())
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    model: ModelFile
    if asked.method == "grid":
        from ..scorers import grid

        model, accuracy = grid.fit(examples, dev, knowledge=knowledge, seed=asked.seed)
        epoch = None
    else:
        from ..scorers.rgcn.fitting import Recipe, fit

        relations = [
            r for r in CHOICES["without"] if r not in asked.without and (knowledge or r != "knowledge")
        ]
        schedule = asked.epochs, asked.batch_size, asked.learning_rate, asked.seed
        recipe = Recipe(asked.architecture, relations, *schedule, options.backend, options.device)
        model, accuracies = fit(
            examples, dev, recipe, partial(_word_vectors, asked.vectors, examples), checkpoint
        )
        accuracy, epoch = max((value, number) for number, value in enumerate(accuracies, 1))
    write_model(output, model)
    checkpoint.unlink(missing_ok=True)
    return Trained(
        model=str(output),
        method=asked.method,
        examples=len(examples),
        failed=failed + dev_failed,
        epoch=epoch,
        dev_accuracy=accuracy,
    )
