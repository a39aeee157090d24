"""From examples to a trained network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from safetensors.numpy import save
from xxhash import xxh3_64_hexdigest

from ..devices import choose_device
from ..examples import Examples
from ..model_file import ModelFile
from ..precision import float32
from ..randomness import seeded
from .method import NETWORKS, Rgcn, load_network
from .network import RELATIONS
from .training import Plan, Trainer, pair_loss
from .word_vectors import WordVectors

# A model that is already trained would forget what it knows at the full rate.
_GENTLER = 8


@dataclass(frozen=True)
class Recipe:
    architecture: str = "edge-aware"
    relations: Sequence[str] = RELATIONS
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    backend: str = "torch"
    device: str = "auto"
    start: ModelFile | None = None


@float32()
def fit(
    train: Examples, dev: Examples, recipe: Recipe, words: Callable[[], WordVectors], checkpoint: Path
) -> tuple[ModelFile, list[float]]:
    """The best epoch's model, and the dev accuracy of each epoch."""
    device = choose_device(recipe.device, recipe.backend)
    with seeded(recipe.seed):
        network = (
            load_network(recipe.start)
            if recipe.start
            else NETWORKS[recipe.architecture].untrained(recipe.relations, train, words, recipe.seed)
        ).to(device)
    network.backend = recipe.backend
    epochs, batch_size, learning_rate = network.schedule
    if recipe.start:
        learning_rate /= _GENTLER
    start = xxh3_64_hexdigest(save(dict(recipe.start.arrays))) if recipe.start else ""
    plan = Plan(
        recipe.epochs or epochs,
        recipe.batch_size or batch_size,
        recipe.learning_rate or learning_rate,
        recipe.seed,
        f"{network.fingerprint()} {train.digest()} {dev.digest()} {start}",
    )
    trainer = Trainer(network, plan, checkpoint)

    def accuracy() -> float:
        return dev.accuracy(Rgcn(network))

    if train.pairs:
        accuracies = trainer.fit(train.pairs, partial(pair_loss, network), accuracy)
    else:
        accuracies = trainer.fit(train.documents, network.loss, accuracy)
    network.calibrate(dev, recipe.seed)
    return ModelFile(network.settings(), network.arrays()), accuracies
