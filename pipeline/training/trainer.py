"""The training loop: seeded, resumable, and keeping the epoch that does best on dev."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ..models.base import seeded_rng
from ..models.model_file import ModelFile, read_model, write_model
from ..models.torch_state import seeded
from ..runtime import progress

log = logging.getLogger("coherence")
Item = TypeVar("Item")
CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int = 0

    def overridden(self, options: object) -> "Schedule":
        """With the fields that `options` sets."""
        given = {name: getattr(options, name) for name in asdict(self)}
        return replace(self, **{name: value for name, value in given.items() if value is not None})


@dataclass
class Trainer:
    model: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: Schedule
    decay: Callable[[float], float]  # the share of the learning rate, from the share of the steps done
    checkpoint: Path | None = None
    fingerprint: str = ""  # names the data and the model, so that another run's checkpoint is not resumed

    def __post_init__(self) -> None:
        self.step = 0
        self._dev_scores: list[float] = []
        self._best: dict[str, Tensor] = {}
        self._rates = [group["lr"] for group in self.optimizer.param_groups]
        self._plan = asdict(self.schedule) | {"fingerprint": self.fingerprint}
        if self.checkpoint and self.checkpoint.exists():
            self._resume(read_model(self.checkpoint))

    def fit(
        self,
        items: Sequence[Item],
        loss: Callable[[Sequence[Item], Random], Tensor],
        validate: Callable[[int], float],
    ) -> list[float]:
        """Return what `validate` gave for each epoch, and leave the model as it was at the highest."""
        size, seed = self.schedule.batch_size, self.schedule.seed
        steps, saved = math.ceil(len(items) / size), time.monotonic()
        total = steps * self.schedule.epochs
        with progress.bar("Training", total=total, unit="step") as advance:
            advance(self.step)
            for epoch in range(self.step // steps, self.schedule.epochs):
                # Every random choice comes from the seed and the step, so a resumed run is the same run.
                shuffled = seeded_rng(seed, f"epoch {epoch}").sample(items, len(items))
                self.model.train()
                for start in range(self.step % steps * size, len(items), size):
                    if time.monotonic() - saved > CHECKPOINT_SECONDS:
                        self._save()
                        saved = time.monotonic()
                    with seeded(seed + self.step):
                        value = loss(shuffled[start : start + size], seeded_rng(seed, f"step {self.step}"))
                    self._update(value, (self.step + 0.5) / total)
                    advance(1)
                self.model.eval()
                self._dev_scores.append(validate(epoch + 1))
                if not self._best or self._dev_scores[-1] == max(self._dev_scores):
                    self._best = self._weights()
                self._save()
        self.model.eval().load_state_dict(self._best, strict=False)
        return self._dev_scores

    def _update(self, loss: Tensor, done: float) -> None:
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * self.decay(done)
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self.model.parameters(), 5.0, foreach=True)
        self.optimizer.step()
        self.step += 1
        log.debug("step %d: loss %.4f", self.step, loss.detach())

    def _weights(self) -> dict[str, Tensor]:
        return {name: p.detach().clone() for name, p in self.model.named_parameters() if p.requires_grad}

    def _save(self) -> None:
        if not self.checkpoint:
            return
        parts = {"now": self._weights(), "best": self._best, **self.optimizer.state_dict()["state"]}
        arrays = {f"{part}.{name}": t.cpu().numpy() for part in parts for name, t in parts[part].items()}
        settings = {"plan": self._plan, "step": self.step, "dev_scores": self._dev_scores}
        write_model(self.checkpoint, ModelFile({"architecture": "checkpoint", **settings}, arrays))

    def _resume(self, saved: ModelFile) -> None:
        if saved.settings.get("plan") != self._plan:
            log.warning("%s is from other data or options, so training starts afresh.", self.checkpoint)
            return
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, array in saved.arrays.items():
            part, name = key.split(".", 1)
            parts[part][name] = torch.tensor(array)
        self.model.load_state_dict(parts["now"], strict=False)
        moments = {int(part): tensors for part, tensors in parts.items() if part.isdigit()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.step, self._dev_scores = saved.settings["step"], saved.settings["dev_scores"]
        self._best = parts["best"]
        log.info("Resuming from step %d.", self.step)
