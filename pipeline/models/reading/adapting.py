"""Fitting a reader model to a user's texts or ratings. The encoders stay frozen, so each text is read once."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...graph import DocumentGraph, Floats
from ...runtime import process, progress
from ..model_file import ModelFile
from ..orders import generator
from ..precision import float32
from ..randomness import seeded
from . import lessons
from .judge import Clues
from .method import Reading, Section, taste_features
from .planting import KINDS, Draft, Line
from .reader import fault_loss

# From texts with planted faults to their graphs.
Realise = Callable[[Sequence[Draft]], list[DocumentGraph]]
# A few minutes of reading on two cores.
_MOST_LESSONS, _LESSONS_A_SENTENCE = 900, 0.4
_SIZES = (4, 5, 6, 8, 10)
_AT_ONCE = 16


@dataclass(frozen=True)
class Schedule:
    epochs: int = 8
    batch_size: int = 16
    learning_rate: float = 3e-4
    seed: int = 0


class Lesson(NamedTuple):
    """`read` is the reader's states, or its logits where those stay fixed. A kind of -1 is sound."""

    read: Tensor
    evidence: Clues
    kinds: Tensor
    weights: Tensor

    @classmethod
    def of(cls, read: Tensor, evidence: Clues, lines: Sequence[Line]) -> "Lesson":
        kinds = [KINDS.index(line.fault) if line.fault else -1 for line in lines]
        weights = [float(line.weight) for line in lines]
        return cls(read, evidence, *(torch.tensor(column, device=read.device) for column in (kinds, weights)))

    @classmethod
    def joined(cls, parts: Sequence["Lesson"]) -> "Lesson":
        read, evidence, kinds, weights = zip(*parts, strict=True)
        return cls(torch.cat(read), Clues.joined(evidence), torch.cat(kinds), torch.cat(weights))


def learn(
    modules: nn.Module,
    logits: Callable[[Tensor, Clues], Tensor],
    train: Sequence[Lesson],
    dev: Sequence[Lesson],
    schedule: Schedule,
) -> int:
    """Leave the modules as they were after the epoch with the least loss on dev, and return it. It may be 0."""

    def loss(lesson: Lesson) -> Tensor:
        return fault_loss(logits(lesson.read, lesson.evidence), lesson.kinds, lesson.weights) / len(
            lesson.kinds
        )

    @torch.no_grad()
    def standing(epoch: int) -> tuple[float, int, dict[str, Tensor]]:
        modules.eval()
        return loss(held_out).item(), epoch, copy.deepcopy(modules.state_dict())

    optimiser = torch.optim.AdamW(modules.parameters(), schedule.learning_rate, weight_decay=0.02)
    held_out = Lesson.joined(dev)
    best = standing(0)
    for epoch in range(schedule.epochs):
        modules.train()
        order = generator(schedule.seed, f"epoch {epoch}").sample(train, len(train))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * (1 - epoch / schedule.epochs)
        with seeded(schedule.seed + epoch):
            for start in range(0, len(order), schedule.batch_size):
                optimiser.zero_grad()
                loss(Lesson.joined(order[start : start + schedule.batch_size])).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
        best = min(best, standing(epoch + 1), key=lambda found: found[0])
    modules.load_state_dict(best[2])
    return best[1]


def read_all(method: Reading, graphs: Sequence[DocumentGraph]) -> Iterator[list[Section]]:
    with progress.bar("Encoding", total=len(graphs), unit="text") as advance:
        for start in range(0, len(graphs), _AT_ONCE):
            yield from method.read(batch := graphs[start : start + _AT_ONCE])
            advance(len(batch))


def lessons_of(method: Reading, drafts: Sequence[Draft], realise: Realise) -> list[Lesson]:
    return [
        Lesson.of(states, evidence, [draft.lines[i] for i in indices])
        for draft, sections in zip(drafts, read_all(method, realise(drafts)), strict=True)
        for indices, states, evidence in sections
    ]


def _drafts(graphs: Sequence[DocumentGraph], count: int, rng: Random) -> Iterator[Draft]:
    for graph in rng.choices(graphs, [len(source) for source in graphs], k=count):
        others = (other for other in rng.sample(graphs, min(len(graphs), 12)) if other is not graph)
        foreign = [sentence for other in others for sentence in other.sentences]
        yield lessons.lesson(graph.document, rng.choice(_SIZES), foreign, rng)


@torch.no_grad()
def _accuracy(method: Reading, dev: Sequence[Lesson]) -> float:
    """The percentage of pairs of a sound and a faulty sentence in which the sound one is stronger."""
    read, evidence, kinds, weights = Lesson.joined(dev)
    odds = method.logits(read, evidence)[:, 0]
    sound, faulty = (odds[side & (weights > 0)] for side in (kinds < 0, kinds >= 0))
    return 100 * (sound[:, None] > faulty).sum().item() / max(1, len(sound) * len(faulty))


def with_weights(model: ModelFile, named: Iterable[tuple[str, Tensor]]) -> ModelFile:
    return ModelFile(
        model.settings, {**model.arrays, **{name: weights.cpu().numpy() for name, weights in named}}
    )


@float32()
def to_texts(
    method: Reading,
    train: Sequence[DocumentGraph],
    dev: Sequence[DocumentGraph],
    realise: Realise,
    schedule: Schedule,
) -> tuple[ModelFile, int, float, float]:
    """Learn from faults planted in the texts. Gives the model, its epoch, and the accuracy before and after."""
    rng = generator(schedule.seed, "lessons")
    count = min(_MOST_LESSONS, 8 + int(_LESSONS_A_SENTENCE * sum(map(len, train))))
    taught, held_out = (
        lessons_of(method, list(_drafts(graphs, size, rng)), realise)
        for graphs, size in ((train, count), (dev, 8 + count // 6))
    )
    before = _accuracy(method, held_out)
    modules = nn.ModuleDict({"reader": nn.ModuleDict({"head": method.reader.head}), "judge": method.judge})
    epoch = learn(modules, method.logits, taught, held_out, schedule)
    return (
        with_weights(method.model, modules.state_dict().items()),
        epoch,
        before,
        _accuracy(method, held_out),
    )


def _centred(values: Floats, groups: Sequence[str]) -> Floats:
    _, owner, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(totals, owner, values)
    return np.asarray(values - (totals.T / sizes).T[owner])


def to_ratings(
    method: Reading, graphs: Sequence[DocumentGraph], ratings: Sequence[float], groups: Sequence[str]
) -> ModelFile:
    """Ridge regression within groups, pulled towards the score that the model gives now."""
    with process.importing_sklearn():
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import GridSearchCV, GroupKFold

    read = zip(graphs, read_all(method, graphs), strict=True)
    features = np.array(
        [taste_features(method.untasted(graph, sections).value, sections) for graph, sections in read]
    )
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
    taste = np.append(features[:, 0].mean() - features.mean(0) @ weights, weights)
    return ModelFile(method.model.settings, {**method.model.arrays, "taste": taste})
