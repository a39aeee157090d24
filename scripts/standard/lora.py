"""Fine-tune the encoder with LoRA, together with the RGCN and the heads."""

import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from random import Random

import losses
import numpy as np
import torch
from batches import Group
from torch import Tensor, nn

from coherence.models.deberta import pretrained_state
from coherence.models.devices import choose_device, cpu_has
from coherence.models.pretrained import DEBERTA_BASE
from coherence.models.standard import StandardModel
from coherence.models.verdicts import CLASSES, Thresholds
from coherence.training.trainer import Schedule, Trainer

UNSET = Thresholds(dict.fromkeys(CLASSES, 4.0), 0.5, 0.3)
_HEAD_RATE, _WARM_UP = 1e-3, 0.04
_RANK, _SCHEDULE = 32, Schedule(epochs=2, batch_size=64, learning_rate=6e-4)
_REPORT_STEPS = 100


class LoRA(nn.Module):
    """Hu et al. (2021), with alpha equal to the rank."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.linear = linear
        self.lora_A = nn.Linear(linear.in_features, rank, bias=False)
        self.lora_B = nn.Linear(rank, linear.out_features, bias=False)
        nn.init.zeros_(self.lora_B.weight)

    def forward(self, x: Tensor) -> Tensor:
        down, up = (part.weight.to(x.dtype) for part in (self.lora_A, self.lora_B))
        return self.linear(x) + x @ down.T @ up.T


def trainable() -> StandardModel:
    torch.manual_seed(_SCHEDULE.seed)
    model, device = StandardModel(DEBERTA_BASE, UNSET), choose_device("auto")
    model.encoder.load_state_dict(pretrained_state(DEBERTA_BASE), assign=True)
    if device.type == "cuda" or cpu_has(b"avx512_bf16"):
        model.encoder = model.encoder.to_bfloat16()
    for layer, name in product(model.encoder.layers, ("qkv", "out_proj", "up", "down")):
        setattr(layer, name, LoRA(getattr(layer, name), _RANK))
    model.names.requires_grad_(False)
    # Ten relations at their usual scale would drown the sentence's own state.
    for layer in model.heads.layers:
        layer.weight.data /= 4
    return model.to(device)


def arrays(model: StandardModel) -> dict[str, np.ndarray]:
    """What was trained, as a model file holds it."""
    return {name: p.detach().half().cpu().numpy() for name, p in model.named_parameters() if p.requires_grad}


def fine_tune(model: StandardModel, groups: Sequence[Group], checkpoint: Path) -> None:
    """It resumes from the checkpoint, and leaves the model as the last step does."""
    recent, began = [], time.monotonic()

    def loss(batch: Sequence[Group], _: Random) -> Tensor:
        value = losses.loss(model, Group.join(batch)) / len(batch)
        recent.append(value.detach())
        if trainer.step % _REPORT_STEPS == 0:
            mean, seconds = sum(recent) / len(recent), time.monotonic() - began
            print(f"step {trainer.step}: loss {mean:.2f}, {seconds:.0f} s", flush=True)
            recent.clear()
        return value

    def decay(done: float) -> float:
        return min(done / _WARM_UP, 1.0, 1.3 * (1 - done))

    tuned = [(name, weight) for name, weight in model.named_parameters() if weight.requires_grad]
    rates = [
        {"params": [weight for name, weight in tuned if ("lora_" in name) == is_lora], "lr": rate}
        for is_lora, rate in ((True, _SCHEDULE.learning_rate), (False, _HEAD_RATE))
    ]
    optimizer = torch.optim.AdamW(rates, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    fingerprint = f"{DEBERTA_BASE.name} {_RANK} {len(groups)}"
    trainer = Trainer(model, optimizer, _SCHEDULE, decay, checkpoint, fingerprint)
    trainer.fit(groups, loss, float)
