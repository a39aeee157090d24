"""The training loop: seeded, resumable, and keeping the epoch that does best on dev."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...runtime import progress
from ..examples import Pair
from ..model_file import ModelFile, read_model, write_model
from ..orders import generator
from ..randomness import seeded
from .network import Network

log = logging.getLogger("coherence")
Example = TypeVar("Example")
CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    # Names the data and the network, so that a checkpoint of some other run is not continued.
    fingerprint: str


@dataclass
class State:
    step: int = 0
    accuracies: list[float] = field(default_factory=list)  # on dev, after each epoch
    best: dict[str, NDArray[Any]] = field(default_factory=dict)


def pair_loss(network: Network, pairs: Sequence[Pair], _: Random) -> Tensor:
    """The margin ranking loss on (better, worse) pairs."""
    graphs = [graph for pair in pairs for graph in pair]
    encoded = network.encode_all(graphs)
    scores = torch.cat([network(g, e, [range(len(g))]) for g, e in zip(graphs, encoded, strict=True)])
    return (network.margin - scores[0::2] + scores[1::2]).relu().mean()


@dataclass
class Trainer:
    network: Network
    plan: Plan
    checkpoint: Path

    def __post_init__(self) -> None:
        self.optimiser = self.network.optimiser(self.plan.learning_rate)
        self.rates = [group["lr"] for group in self.optimiser.param_groups]
        self.state = self._resumed()

    def fit(
        self,
        examples: Sequence[Example],
        loss: Callable[[Sequence[Example], Random], Tensor],
        dev_accuracy: Callable[[], float],
    ) -> list[float]:
        """Train, leave the best epoch's weights in the network, and return each epoch's dev accuracy."""
        plan, state = self.plan, self.state
        steps = math.ceil(len(examples) / plan.batch_size)
        saved = time.monotonic()
        with progress.bar("Training", total=steps * plan.epochs, unit="step") as advance:
            advance(state.step)
            for epoch in range(state.step // steps, plan.epochs):
                # Every random choice comes from the seed and the step, so a resumed run is the same run.
                order = generator(plan.seed, f"epoch {epoch}").sample(range(len(examples)), len(examples))
                self.network.train()
                for start in range(state.step % steps * plan.batch_size, len(order), plan.batch_size):
                    if time.monotonic() - saved > CHECKPOINT_SECONDS:
                        self._save()
                        saved = time.monotonic()
                    batch = [examples[i] for i in order[start : start + plan.batch_size]]
                    with seeded(plan.seed + state.step):
                        value = loss(batch, generator(plan.seed, f"step {state.step}"))
                    self._step(value, (state.step + 0.5) / (steps * plan.epochs))
                    advance(1)
                self._end_epoch(dev_accuracy())
        self.network.restore(state.best)
        return state.accuracies

    def _step(self, loss: Tensor, done: float) -> None:
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * self.network.rate(done)
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5.0, foreach=True)
        self.optimiser.step()
        self.state.step += 1
        log.debug("step %d: loss %.4f", self.state.step, loss.detach())

    def _weights(self) -> dict[str, NDArray[Any]]:
        return Network.arrays(self.network)

    def _end_epoch(self, accuracy: float) -> None:
        if accuracy >= max(self.state.accuracies, default=0.0):
            self.state.best = self._weights()
        self.state.accuracies.append(accuracy)
        self._save()
        log.info("Epoch %d: dev accuracy %.1f", len(self.state.accuracies), accuracy)

    def _save(self) -> None:
        arrays = {f"now.{name}": value for name, value in self._weights().items()}
        arrays |= {f"best.{name}": value for name, value in self.state.best.items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            arrays |= {f"adam.{number}.{name}": value.cpu().numpy() for name, value in moments.items()}
        settings = {"plan": asdict(self.plan), "step": self.state.step, "accuracies": self.state.accuracies}
        write_model(self.checkpoint, ModelFile({"architecture": "checkpoint", **settings}, arrays))

    def _resumed(self) -> State:
        if not self.checkpoint.exists():
            return State()
        saved = read_model(self.checkpoint)
        if saved.settings.get("plan") != asdict(self.plan):
            log.warning("%s is from other data or options, so training starts afresh.", self.checkpoint)
            return State()
        parts: dict[str, dict[str, NDArray[Any]]] = {"now": {}, "best": {}, "adam": {}}
        for key, value in saved.arrays.items():
            part, name = key.split(".", 1)
            parts[part][name] = value
        self.network.restore(parts["now"])
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in parts["adam"].items():
            number, name = key.split(".")
            moments.setdefault(int(number), {})[name] = torch.tensor(np.asarray(value))
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        log.info("Resuming from step %d.", saved.settings["step"])
        return State(saved.settings["step"], saved.settings["accuracies"], parts["best"])
