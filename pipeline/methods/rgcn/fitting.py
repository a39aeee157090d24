"""From examples to a trained network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.numpy import save
from xxhash import xxh3_64_hexdigest

from ..examples import Examples
from ..model_file import ModelFile
from ..orders import generator
from ..pretrained import MINILM
from .edge_aware import EdgeAwareNetwork
from .messages import choose_device
from .method import Rgcn, load_network
from .network import RELATIONS, Network
from .paper import PaperNetwork
from .training import Plan, Trainer, pair_loss
from .trimming import trim
from .word_vectors import WordVectors

# Epochs, batch size and learning rate. The paper's are its own.
_DEFAULTS = {"paper": (5, 5, 1e-4), "edge-aware": (2, 4, 2e-3)}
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


def _untrained(train: Examples, recipe: Recipe, words: Callable[[], WordVectors]) -> Network:
    torch.manual_seed(recipe.seed)
    if recipe.start:
        return load_network(recipe.start)
    if recipe.architecture == "paper":
        return PaperNetwork(recipe.relations, words())
    network = EdgeAwareNetwork(recipe.relations)
    layers = [MINILM.layer(number) for number in range(network.shape["layers"])]
    trim(network.encoder, layers, train, recipe.seed)
    return network


@torch.no_grad()
def calibrate(network: EdgeAwareNetwork, dev: Examples, seed: int) -> None:
    """Platt scaling on held-out documents and their faulty versions."""
    rng = generator(seed, "calibration")
    batches = (dev.documents[i : i + 4] for i in range(0, len(dev.documents), 4))
    rows = [(z, *network.targets(made)) for batch in batches for made, z in network.versions(batch, rng)]
    logits, sound, weights = (torch.cat(column) for column in zip(*rows, strict=True))
    line = torch.zeros(2, device=network.device, requires_grad=True)
    optimiser = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # The slope stays positive, so that calibration cannot change a ranking; the penalty is for tiny sets.
        odds = logits * line[0].exp() + line[1]
        lost = torch.nn.functional.binary_cross_entropy_with_logits(odds, sound, weights, reduction="sum")
        lost = lost + line.square().sum() / 2
        lost.backward()  # type: ignore[no-untyped-call]
        return lost

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    network.calibration.copy_(torch.stack([line[0].exp(), line[1]]))


def fit(
    train: Examples, dev: Examples, recipe: Recipe, words: Callable[[], WordVectors], checkpoint: Path
) -> tuple[ModelFile, list[float]]:
    """The best epoch's model, and the dev accuracy of each epoch."""
    device = choose_device(recipe.device, recipe.backend)
    network = _untrained(train, recipe, words).to(device)
    network.backend = recipe.backend
    epochs, batch_size, learning_rate = _DEFAULTS[network.architecture]
    if recipe.start:
        learning_rate /= _GENTLER
    vectors = network.words.digest() if isinstance(network, PaperNetwork) else ""
    start = xxh3_64_hexdigest(save(dict(recipe.start.arrays))) if recipe.start else ""
    plan = Plan(
        recipe.epochs or epochs,
        recipe.batch_size or batch_size,
        recipe.learning_rate or learning_rate,
        recipe.seed,
        f"{network.settings()} {train.digest()} {dev.digest()} {vectors}{start}",
    )
    trainer = Trainer(network, plan, checkpoint)

    def accuracy() -> float:
        return dev.accuracy(Rgcn(network))

    if train.pairs:
        accuracies = trainer.fit(train.pairs, partial(pair_loss, network), accuracy)
    else:
        accuracies = trainer.fit(train.documents, network.loss, accuracy)
    if isinstance(network, EdgeAwareNetwork) and dev.documents:
        calibrate(network, dev, recipe.seed)
    return ModelFile(network.settings(), network.arrays()), accuracies
