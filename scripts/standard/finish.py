"""Fine-tune the top of the distilled model on labelled examples, with the teacher's logits beside the labels."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import losses
import numpy as np
import torch
from batches import Group
from student import decay
from torch import Tensor, nn

from coherence.models.standard import StandardModel
from coherence.training.trainer import Schedule, Trainer

_FROZEN_LAYERS, _HEAD_RATE, _SOUNDNESS = 6, 1e-4, 0.3
_SCHEDULE = Schedule(epochs=1, batch_size=16, learning_rate=4e-5)


def draw(groups: Sequence[Group], count: int, rng: Random) -> list[Group]:
    """Half are rated, since the score is what distillation keeps least well."""
    rated = [group for group in groups if np.isfinite(group.texts[:, 1]).any()]
    return rng.choices(rated, k=count // 2) + rng.choices(groups, k=count // 2)


def fine_tune(
    model: StandardModel, teacher: StandardModel, groups: Sequence[Group], checkpoint: Path
) -> None:
    """It resumes from the checkpoint."""
    model.requires_grad_(False)
    top = nn.ModuleList([*model.encoder.layers[_FROZEN_LAYERS:], model.dense, model.pointer])
    rates = [
        {"params": part.requires_grad_().parameters(), "lr": rate}
        for part, rate in ((top, _SCHEDULE.learning_rate), (model.heads, _HEAD_RATE))
    ]

    def loss(some: Sequence[Group], _: Random) -> Tensor:
        batch = Group.join(some)
        with torch.no_grad():
            wanted, _ = losses.forward(teacher, batch)
        return losses.loss(model, batch, wanted) / len(some)

    optimizer = torch.optim.AdamW(rates, betas=(0.9, 0.98), weight_decay=0)
    Trainer(model, optimizer, _SCHEDULE, decay, checkpoint, str(len(groups))).fit(groups, loss, float)
    # The two heads err apart, so their mix agrees better with people. The soundness logit runs about 1 higher.
    weight, bias = model.heads.output.weight.data, model.heads.output.bias.data
    weight[0].lerp_(weight[1], _SOUNDNESS)
    bias[0].lerp_(bias[1] - 1, _SOUNDNESS)
