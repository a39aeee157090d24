"""Adapting the default model to a user's texts or ratings. The encoder stays frozen, so a text is encoded once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import DocumentGraph, Floats
from ..models.base import seeded_rng
from ..models.features import Features
from ..models.standard import Encoded, StandardModel, rating_features
from ..models.torch_state import float32
from ..models.verdicts import CLASSES
from ..runtime import process, progress
from .corruptions import Example, Line
from .datasets import Rated
from .sampler import sample_example
from .trainer import Schedule, Trainer

SCHEDULE = Schedule(epochs=8, batch_size=16, learning_rate=2e-3)
# A few minutes of encoding on two cores.
_MAX_EXAMPLES, _EXAMPLES_PER_SENTENCE = 900, 0.4
_EXAMPLE_SIZES = (4, 5, 6, 8, 10)
_ENCODED_AT_ONCE = 16
_SCORE_WEIGHT, _CLASS_WEIGHT = 0.3, 0.5


class Batch(NamedTuple):
    """The sentences of one or more encoded examples."""

    states: Tensor  # [sentences, STATE]
    features: Features
    labels: Tensor  # [sentences]: an index into CLASSES, or -1 for a sound one
    weights: Tensor  # [sentences]

    @classmethod
    def collate(cls, parts: Sequence["Batch"]) -> "Batch":
        states, features, labels, weights = zip(*parts, strict=True)
        return cls(torch.cat(states), Features.collate(features), torch.cat(labels), torch.cat(weights))


def fault_targets(lines: Sequence[Line], device: torch.device) -> tuple[Tensor, Tensor]:
    labels = torch.tensor([CLASSES.index(line.fault) if line.fault else -1 for line in lines], device=device)
    return labels, torch.tensor([float(line.weight) for line in lines], device=device)


def fault_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Summed over sentences: whether each is sound, by the score's head and the marks', and which fault it has."""
    is_sound = (labels < 0).float()[:, None].expand(-1, 2)
    score, sound = nn.functional.binary_cross_entropy_with_logits(logits[:, :2], is_sound, reduction="none").T
    named = nn.functional.cross_entropy(logits[:, 2:], labels, ignore_index=-1, reduction="none")
    loss: Tensor = (_SCORE_WEIGHT * score + sound + _CLASS_WEIGHT * named) @ weights
    return loss


def _fine_tune(heads: nn.Module, train: Sequence[Batch], dev: Sequence[Batch], schedule: Schedule) -> int:
    """Leave `heads` as they were after the epoch with the least dev loss, and return that epoch. It may be 0."""

    def loss(parts: Sequence[Batch], _: object = None) -> Tensor:
        states, features, labels, weights = Batch.collate(parts)
        return fault_loss(heads(states, features), labels, weights) / len(labels)

    @torch.no_grad()
    def validate(_: int) -> float:
        return -loss(dev).item()

    def decay(done: float) -> float:
        return 1 - int(done * schedule.epochs) / schedule.epochs

    start = {name: tensor.clone() for name, tensor in heads.eval().state_dict().items()}
    optimizer = torch.optim.AdamW(heads.parameters(), schedule.learning_rate, weight_decay=0.02)
    scores = [validate(0), *Trainer(heads, optimizer, schedule, decay).fit(train, loss, validate)]
    if not (epoch := scores.index(max(scores))):
        heads.load_state_dict(start)
    return epoch


def _encode(model: StandardModel, graphs: Sequence[DocumentGraph]) -> Iterator[Encoded]:
    with progress.bar("Encoding", total=len(graphs), unit="text") as advance:
        for start in range(0, len(graphs), _ENCODED_AT_ONCE):
            yield from model.encode(batch := graphs[start : start + _ENCODED_AT_ONCE])
            advance(len(batch))


@torch.no_grad()
def _accuracy(model: StandardModel, dev: Sequence[Batch]) -> float:
    """The percentage of pairs of a sound and a faulty sentence in which the sound one is stronger."""
    states, features, labels, weights = Batch.collate(dev)
    odds: Tensor = model.heads(states, features)[:, 1]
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
        return [
            Batch(encoded.states, encoded.features, *fault_targets(example.lines, model.device))
            for example, encoded in zip(examples, _encode(model, parse(examples)), strict=True)
        ]

    count = min(_MAX_EXAMPLES, 8 + int(_EXAMPLES_PER_SENTENCE * sum(map(len, train))))
    batches, held_out = sample(train, count), sample(dev, 8 + count // 6)
    before = _accuracy(model, held_out)
    epoch = _fine_tune(model.heads, batches, held_out, schedule)
    return model.heads.state_dict(prefix="heads."), epoch, before, _accuracy(model, held_out)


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
    features = np.array([rating_features(model.decode(graph, e).value, e.states) for graph, e in encoded])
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
