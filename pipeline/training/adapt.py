"""Adapting the default model to a user's texts or ratings. The encoders stay frozen, so a text is encoded once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import Break, Document, DocumentGraph, Floats, Sentence
from ..models import discourse
from ..models.base import seeded_rng
from ..models.features import SentenceFeatures
from ..models.standard import Section, StandardModel, rating_features
from ..models.torch_state import float32
from ..models.verdicts import CLASSES
from ..runtime import process, progress
from .corruptions import Example, Line, corrupt, loop, pick_stray, select, swap_nouns, wrong_nouns
from .datasets import Rated
from .trainer import Schedule, Trainer

SCHEDULE = Schedule(epochs=8, batch_size=16, learning_rate=3e-4)
# A few minutes of encoding on two cores.
_MAX_EXAMPLES, _EXAMPLES_PER_SENTENCE = 900, 0.4
_EXAMPLE_SIZES = (4, 5, 6, 8, 10)
_ENCODED_AT_ONCE = 16
# How often each fault is drawn. An opening comes from where a span starts.
_FAULT_WEIGHTS = {"stray": 26, "gap": 14, "order": 16, "repeat": 10, "garbled": 18, "reference": 16}


class Batch(NamedTuple):
    """The sentences of one or more encoded examples."""

    inputs: Tensor  # [sentences, ...]: the context encoder's states, or its logits where those stay fixed
    features: SentenceFeatures
    labels: Tensor  # [sentences]: an index into CLASSES, or -1 for a sound one
    weights: Tensor  # [sentences]

    @classmethod
    def collate(cls, parts: Sequence["Batch"]) -> "Batch":
        inputs, features, labels, weights = zip(*parts, strict=True)
        return cls(
            torch.cat(inputs), SentenceFeatures.collate(features), torch.cat(labels), torch.cat(weights)
        )


def fault_targets(lines: Sequence[Line], device: torch.device) -> tuple[Tensor, Tensor]:
    labels = torch.tensor([CLASSES.index(line.fault) if line.fault else -1 for line in lines], device=device)
    return labels, torch.tensor([float(line.weight) for line in lines], device=device)


def fault_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Summed over sentences: whether each is sound, and which fault it has."""
    sound = nn.functional.binary_cross_entropy_with_logits(
        logits[:, 0], (labels < 0).float(), reduction="none"
    )
    named = nn.functional.cross_entropy(logits[:, 1:], labels, ignore_index=-1, reduction="none")
    return (sound + named / 2) @ weights


def fine_tune(
    trained: nn.Module,
    logits: Callable[[Tensor, SentenceFeatures], Tensor],
    train: Sequence[Batch],
    dev: Sequence[Batch],
    schedule: Schedule,
) -> int:
    """Leave `trained` as it was after the epoch with the least dev loss, and return that epoch. It may be 0."""

    def loss(parts: Sequence[Batch], _: object = None) -> Tensor:
        inputs, features, labels, weights = Batch.collate(parts)
        return fault_loss(logits(inputs, features), labels, weights) / len(labels)

    @torch.no_grad()
    def validate(_: int) -> float:
        return -loss(dev).item()

    def decay(done: float) -> float:
        return 1 - int(done * schedule.epochs) / schedule.epochs

    start = {name: tensor.clone() for name, tensor in trained.eval().state_dict().items()}
    optimizer = torch.optim.AdamW(trained.parameters(), schedule.learning_rate, weight_decay=0.02)
    scores = [validate(0), *Trainer(trained, optimizer, schedule, decay).fit(train, loss, validate)]
    if not (epoch := scores.index(max(scores))):
        trained.load_state_dict(start)
    return epoch


def _encode(model: StandardModel, graphs: Sequence[DocumentGraph]) -> Iterator[list[Section]]:
    with progress.bar("Encoding", total=len(graphs), unit="text") as advance:
        for start in range(0, len(graphs), _ENCODED_AT_ONCE):
            yield from model.encode(batch := graphs[start : start + _ENCODED_AT_ONCE])
            advance(len(batch))


def encode_examples(
    model: StandardModel, examples: Sequence[Example], graphs: Sequence[DocumentGraph]
) -> list[Batch]:
    return [
        Batch(states, features, *fault_targets([example.lines[i] for i in indices], model.device))
        for example, sections in zip(examples, _encode(model, graphs), strict=True)
        for indices, states, features in sections
    ]


@torch.no_grad()
def _accuracy(model: StandardModel, dev: Sequence[Batch]) -> float:
    """The percentage of pairs of a sound and a faulty sentence in which the sound one is stronger."""
    states, features, labels, weights = Batch.collate(dev)
    odds: Tensor = model(states, features)[:, 0]
    sound, faulty = (odds[side & (weights > 0)] for side in (labels < 0, labels >= 0))
    return 100 * (sound[:, None] > faulty).sum().item() / max(1, len(sound) * len(faulty))


@float32()
def to_texts(
    model: StandardModel,
    train: Sequence[DocumentGraph],
    dev: Sequence[DocumentGraph],
    parse: Callable[[Sequence[Example]], list[DocumentGraph]],
    schedule: Schedule,
) -> tuple[dict[str, Tensor], int, float, float]:
    """Learn from corrupted spans. Gives the new weights, their epoch, and the accuracy before and after."""
    rng = seeded_rng(schedule.seed, "lessons")

    def sample(graphs: Sequence[DocumentGraph], count: int) -> list[Batch]:
        examples = []
        for graph in rng.choices(graphs, [len(source) for source in graphs], k=count):
            others = (other for other in rng.sample(graphs, min(len(graphs), 12)) if other is not graph)
            foreign = [sentence for other in others for sentence in other.sentences]
            examples.append(sample_example(graph.document, rng.choice(_EXAMPLE_SIZES), foreign, rng))
        return encode_examples(model, examples, parse(examples))

    count = min(_MAX_EXAMPLES, 8 + int(_EXAMPLES_PER_SENTENCE * sum(map(len, train))))
    batches, held_out = sample(train, count), sample(dev, 8 + count // 6)
    before = _accuracy(model, held_out)
    head = nn.ModuleDict({"head": model.context_encoder.head})
    trained = nn.ModuleDict({"context_encoder": head, "rgcn": model.rgcn})
    epoch = fine_tune(trained, model, batches, held_out, schedule)
    return trained.state_dict(), epoch, before, _accuracy(model, held_out)


def _centred(values: Floats, groups: Sequence[str]) -> Floats:
    _, owner, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(totals, owner, values)
    return np.asarray(values - (totals.T / sizes).T[owner])


def to_ratings(model: StandardModel, texts: Sequence[Rated]) -> dict[str, Tensor]:
    """Give the model a rating head: ridge regression within groups, pulled towards its present score."""
    with process.importing_sklearn():
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import GridSearchCV, GroupKFold

    graphs, ratings, groups = zip(*texts, strict=True)
    model.rating_head = None
    encoded = zip(graphs, _encode(model, graphs), strict=True)
    features = np.array([rating_features(model.predict(graph, s).value, s) for graph, s in encoded])
    within, wanted = _centred(features, groups), _centred(np.array(ratings), groups)
    # Ratings are put on the scale of the log-odds, which are the first feature.
    wanted *= max(within[:, 0].std(), 0.1) / wanted.std()
    scale = np.full(features.shape[1], within[:, 1:].std() + 1e-6)
    scale[0] = (within[:, 0].std() + 1e-6) / 30
    folds = groups if len(set(groups)) >= 3 else np.arange(len(groups))
    search = GridSearchCV(
        Ridge(fit_intercept=False),
        {"alpha": np.logspace(2, 6, 9)},
        cv=GroupKFold(min(5, len(set(folds)))),
        scoring="neg_mean_squared_error",
    )
    weights = search.fit(within / scale, wanted - within[:, 0], groups=folds).best_estimator_.coef_ / scale
    weights[0] += 1
    # The mean score stays where it was.
    head = np.append(features[:, 0].mean() - features.mean(0) @ weights, weights)
    model.rating_head = model.tensor(head)
    return {"rating_head": model.rating_head}


def sample_span(document: Document, size: int, rng: Random, *, begins: bool = True) -> Example:
    """Some sentences in a row. `begins` says that the document's first was written to open a text."""
    layout, last = document.layout(), max(0, len(document.sentences) - size)
    paragraphs = [i for i in range(last + 1) if layout[i] != Break.NONE]
    start = rng.choice([0, 0, rng.choice(paragraphs or [0]), rng.randint(0, last), rng.randint(0, last)])
    example = Example.of(document, start, start + size)
    refers_back = discourse.refers_back(example.lines[0].text)
    if start and layout[start] == Break.NONE:
        example.lines[0] = replace(example.lines[0], fault="opening", weight=1.0 if refers_back else 0.4)
    elif start or not begins:
        example.lines[0] = replace(example.lines[0], weight=0.0 if refers_back else 0.5)
    return example


def corrupt_throughout(example: Example, foreign: Sequence[Sentence], rng: Random) -> Example:
    """A text that is wrong throughout: shuffled, looping, nonsense, or nothing but strays."""
    size, way = len(example.lines), rng.random()
    if way < 0.7 or not foreign:
        return select(example, rng.sample(range(size), size), "order")
    if way < 0.78:
        return loop(example, rng)
    if way < 0.87:
        strays = [Line(pick_stray(foreign, rng), None, "stray") for _ in example.lines[1:]]
        return Example([example.lines[0].labelled(None, 0), *strays], example.breaks)
    return nonsense(example, foreign, rng)


def nonsense(example: Example, foreign: Sequence[Sentence], rng: Random) -> Example:
    """Fluent nonsense: each noun is exchanged throughout, so the text still looks cohesive."""
    nouns = wrong_nouns(example.sources(), foreign, rng)
    texts = [swap_nouns(source, nouns) for source in example.sources()]
    lines = [
        Line(text, None, "garbled") if text else line.labelled(None, 0)
        for text, line in zip(texts, example.lines, strict=True)
    ]
    return Example(lines, example.breaks)


def _extract(document: Document, rng: Random) -> Example:
    """A few sentences picked out, as a poor summary picks them."""
    size = min(len(document.sentences), 14)
    order = rng.sample(range(size), min(size, rng.randint(3, 4)))
    if rng.random() < 0.3:
        return select(Example.of(document), order, "order")
    return select(Example.of(document), sorted(order), "gap")


def corrupt_some(example: Example, count: int, foreign: Sequence[Sentence], rng: Random) -> Example:
    for fault in rng.choices(list(_FAULT_WEIGHTS), list(_FAULT_WEIGHTS.values()), k=3 * count):
        if count and corrupt(example, fault, foreign, rng):
            count -= 1
    return example


def augment(example: Example, rng: Random) -> Example:
    """Sound and faulty texts alike may lose their paragraphs, their capitals or their quotation marks."""
    texts, way = [line.text for line in example.lines], rng.random()
    if way < 0.17:
        texts = [text[: way > 0.04] + text[way > 0.04 :].lower() for text in texts]
    if rng.random() < 0.1:
        texts = [text.replace('"', "") or text for text in texts]
    lines = [replace(line, text=text) for line, text in zip(example.lines, texts, strict=True)]
    return Example(lines, [Break.NONE] * len(lines) if rng.random() < 0.3 else example.breaks)


def sample_example(
    document: Document, size: int, foreign: Sequence[Sentence], rng: Random, *, begins: bool = True
) -> Example:
    way = rng.random()
    if way < 0.1:
        return augment(corrupt_some(_extract(document, rng), rng.random() < 0.3, foreign, rng), rng)
    example = sample_span(document, size, rng, begins=begins)
    if way < 0.21:
        return augment(corrupt_throughout(example, foreign, rng), rng)
    count = 0 if way < 0.35 else 1 + (rng.random() < size / 12) + (rng.random() < size / 30)
    return augment(corrupt_some(example, count, foreign, rng), rng)
