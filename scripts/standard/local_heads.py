"""Choose the attention heads that can do with the tokens near them, which costs far less."""

import copy
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from student import decay, unexplained
from torch import Tensor, nn
from torch.nn import functional

from coherence.models.deberta import HEAD_WIDTH, Layer
from coherence.models.features import FEATURES, Features
from coherence.models.standard import STATE, StandardModel
from coherence.models.windows import Window
from coherence.training.trainer import Schedule, Trainer

GLOBAL_HEADS, _SAMPLE = 20, 150
_SCHEDULE = Schedule(epochs=1, batch_size=3, learning_rate=4e-5)
# Of the logits: the score's, the soundness's, and each class's.
_WEIGHTS = 2.0, 1.0, 0.3


def _attended(layer: Layer, states: Tensor, padding: Tensor, local: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The heads' outputs, and the layer's."""
    layer.local_heads, seen = list(local), []
    with layer.out_proj.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs)):
        output = layer(states, padding)
    layer.local_heads = []
    return seen[0], output


def _logits(model: StandardModel, window: Window, states: Tensor) -> Tensor:
    """[spans, logits], with no graph."""
    spans = [states[start:end] for start, end in window.spans]
    pooled = model.pool(torch.cat(spans), model.tensor(list(map(len, spans))))
    return model.heads(pooled[:, :STATE], Features(np.zeros((len(pooled), FEATURES)), []))


def _effects(model: StandardModel, window: Window) -> Tensor:
    """[layers, heads]: how a random sum of the logits would move if that head were local, to first order."""
    states, padding = model.encoder.embed([window.tokens])
    states, whole, changes = states.requires_grad_(), [], []
    for layer in model.encoder.layers:
        with torch.no_grad():
            local, _ = _attended(layer, states, padding, range(model.base.width // HEAD_WIDTH))
        attended, states = _attended(layer, states, padding, ())
        whole.append(attended)
        changes.append(local - attended.detach())
    logits = _logits(model, window, states[0])[window.context :]
    weights = logits.new_tensor(_WEIGHTS)[torch.arange(logits.shape[1]).clamp(max=2)]
    # A shift that all sentences share moves the text's score, so it must not cancel out.
    signs = torch.randn_like(logits) + torch.randn_like(weights)
    gradients = torch.autograd.grad(logits, whole, signs * weights)
    return (torch.cat(gradients) * torch.cat(changes)).unflatten(2, (-1, HEAD_WIDTH)).sum((1, 3))


def choose(model: StandardModel, windows: Sequence[Window]) -> list[list[int]]:
    """For each layer. All are local but those that matter most, by their Fisher information."""
    torch.manual_seed(0)
    importance = sum(_effects(model.eval(), window).square() for window in windows)
    least = importance.flatten().topk(GLOBAL_HEADS).values[-1]
    return [(layer < least).nonzero()[:, 0].tolist() for layer in importance]


def recover(model: StandardModel, windows: Sequence[Window], checkpoint: Path) -> None:
    """Make the chosen heads local, and distil the model as it was into it. It resumes from the checkpoint."""
    whole, chosen = copy.deepcopy(model.encoder), choose(model, windows[:_SAMPLE])
    model.requires_grad_(False).encoder.make_local(chosen)
    for layer in model.encoder.layers:
        nn.ModuleList([layer.qkv, layer.out_proj, layer.norm1, layer.norm2]).requires_grad_()

    def loss(batch: Sequence[Window], _: Random) -> Tensor:
        rows = [window.tokens for window in batch]
        with torch.no_grad():
            theirs = whole(rows)
        total = torch.zeros((), device=model.device)
        for window, found, wanted in zip(batch, model.encoder(rows), theirs, strict=True):
            found, wanted = found[: len(window.tokens)], wanted[: len(window.tokens)]
            logits = (_logits(model, window, states) for states in (found, wanted))
            errors = functional.smooth_l1_loss(*logits, reduction="none")
            total += 3 * unexplained(found, wanted) + 0.3 * errors[:, :2].mean() + 0.1 * errors[:, 2:].mean()
        return total / len(batch)

    tuned = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(tuned, _SCHEDULE.learning_rate, betas=(0.9, 0.98), weight_decay=0)
    # Without the heads, whose dropout must stay off.
    Trainer(model.encoder, optimizer, _SCHEDULE, decay, checkpoint, str(chosen)).fit(windows, loss, float)
