"""Fine-tune the encoder with LoRA, together with the RGCN and the heads."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path
from random import Random

import torch
from sampler import Draw, Group, Sampler
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, logsigmoid, softplus
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.models.deberta import LAYERS, pretrained_state
from coherence.models.devices import choose_device, cpu_has
from coherence.models.pretrained import Pretrained
from coherence.models.standard import Encoded, StandardModel
from coherence.models.verdicts import CLASSES, Thresholds
from coherence.models.windows import split_windows
from coherence.training.adapt import fault_loss, fault_targets
from coherence.training.corruptions import Example, to_graphs
from coherence.training.trainer import Schedule, Trainer

UNSET = Thresholds(dict.fromkeys(CLASSES, 4.0), 0.5, 0.3)
_HEAD_RATE, _WARM_UP = 1e-3, 0.03
_PAIR_WEIGHT, _POINTER_WEIGHT, _RATING_WEIGHT, _RANK_WEIGHT, _TEACHER_WEIGHT = 1.0, 0.3, 6.0, 0.5, 1.5
# The shares of groups that see no knowledge edges, and no edges but adjacency. Users have any base, or none.
_WITHOUT_FACTS, _WITHOUT_GRAPH = 0.7, 0.15


@dataclass(frozen=True)
class Recipe:
    base: Pretrained
    frozen_layers: int
    rank: int
    schedule: Schedule


class _Merged(torch.autograd.Function):
    """x (W + BA)' + b by one product with the merged weight, which on a CPU is quicker than `peft`'s three."""

    @staticmethod
    def forward(saved, x: Tensor, merged: Tensor, bias: Tensor, down: Tensor, up: Tensor) -> Tensor:
        saved.save_for_backward(x, merged, down.to(x.dtype), up.to(x.dtype))
        return nn.functional.linear(x, merged, bias)

    @staticmethod
    def backward(saved, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, merged, down, up = saved.saved_tensors
        inputs, outputs = x.flatten(0, -2), gradient.flatten(0, -2)
        of_x = gradient @ merged if saved.needs_input_grad[0] else None
        return of_x, None, None, (outputs @ up).T @ inputs, ((inputs @ down.T).T @ outputs).T


class LoRA(nn.Module):
    """Hu et al. (2021), with alpha equal to the rank. `merge` must follow each update."""

    def __init__(self, linear: nn.Linear, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.register_buffer("weight", linear.weight.detach())
        self.register_buffer("bias", linear.bias.detach().to(dtype))
        self.lora_A = nn.Linear(linear.in_features, rank, bias=False)
        self.lora_B = nn.Linear(rank, linear.out_features, bias=False)
        nn.init.zeros_(self.lora_B.weight)

    @torch.no_grad()
    def merge(self) -> None:
        self.merged = self.weight.addmm(self.lora_B.weight, self.lora_A.weight).to(self.bias.dtype)

    def forward(self, x: Tensor) -> Tensor:
        return _Merged.apply(x, self.merged, self.bias, self.lora_A.weight, self.lora_B.weight)


def trainable(recipe: Recipe) -> StandardModel:
    torch.manual_seed(0)
    model, device = StandardModel(recipe.base, UNSET), choose_device("auto")
    pretrained = model.encoder
    pretrained.load_state_dict(pretrained_state(recipe.base), assign=True)
    if device.type == "cuda" or cpu_has(b"avx512_bf16"):
        model.encoder = pretrained.to_bfloat16()
    for number, name in product(range(recipe.frozen_layers, LAYERS), ("qkv", "out_proj", "up", "down")):
        layer = model.encoder.layers[number]
        setattr(
            layer,
            name,
            LoRA(getattr(pretrained.layers[number], name), recipe.rank, layer.position_keys.dtype),
        )
    model.names.requires_grad_(False)
    for (
        layer
    ) in model.heads.layers:  # Ten relations at their usual scale would drown the sentence's own state.
        layer.weight.data /= 4
    return model.to(device)


def weights(model: StandardModel) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _encode(model: StandardModel, graphs: Sequence[DocumentGraph]) -> list[Encoded]:
    windows = [list(split_windows(graph, model.tokenize)) for graph in graphs]
    rows = [window.tokens for some in windows for window, _ in some]
    # Much padding costs more than a call of its own.
    batches = [rows] if max(map(len, rows)) < 1.4 * min(map(len, rows)) else [[row] for row in rows]
    tokens = iter([row for batch in batches for row in model.encoder(batch)])
    return [
        model.assemble(graph, [(w, sentences, model.pool(w, next(tokens))) for w, sentences in some])
        for graph, some in zip(graphs, windows, strict=True)
    ]


def _pointer_loss(example: Example, encoded: Encoded) -> Tensor | float:
    loss, texts = 0.0, [line.text.removesuffix(".") for line in example.lines]
    for i, (line, (sentences, logits)) in enumerate(zip(example.lines, encoded.candidates, strict=True)):
        if line.fault in ("repeat", "contradiction") and line.weight:
            wanted = (line.related or line.text).removesuffix(".")
            rows = [
                row for row, k in enumerate(sentences) if texts[k] == wanted and (k < i or not line.related)
            ]
            loss += cross_entropy(logits, torch.tensor(rows[0], device=logits.device)) if rows else 0
    return loss


def _pair_loss(examples: Sequence[Example], logits: Sequence[Tensor]) -> Tensor | float:
    """A faulty sentence against itself where it is sound, or else against its slot's sound one.

    What is peculiar to the sentence or the passage cancels out.
    """
    loss = 0.0
    for side, other in permutations(range(len(examples)), 2):
        lines, others = examples[side].lines, examples[other].lines
        sound = {line.text: k for k, line in enumerate(others) if not line.fault}
        for i, line in enumerate(lines):
            same_slot = len(lines) == len(others) and not others[i].fault
            if line.fault and (k := sound.get(line.text, i if same_slot else None)) is not None:
                loss += line.weight * softplus(logits[side][i, 1] - logits[other][k, 1])
    return loss


def _rating_loss(ratings: Sequence[int], logits: Sequence[Tensor]) -> Tensor:
    """The score should be near the rating, from 1 to 9, and should rank one article's extracts as it does."""
    logs = torch.stack([logsigmoid(found[:, 0]).mean() for found in logits])
    wanted = 0.1 + 0.85 * (logs.new_tensor(ratings) - 1) / 8
    ranks = softplus(8 * (logs.exp() - logs.exp()[:, None])) * 4 * (wanted[:, None] - wanted).relu()
    return _RATING_WEIGHT * (logs.exp() - wanted).square().sum() + _RANK_WEIGHT * ranks.sum()


def group_loss(
    model: StandardModel, group: Group, graphs: Sequence[DocumentGraph], use_graph: bool
) -> Tensor:
    encoded = _encode(model, graphs)
    logits = [model.heads(e.states, e.features if use_graph else e.features.adjacent_only()) for e in encoded]
    if group.ratings:
        return _rating_loss(group.ratings, logits)
    if group.strengths:
        found = torch.cat(logits)[:, 0]
        wanted = found.new_tensor([strength for some in group.strengths for strength in some])
        return _TEACHER_WEIGHT * binary_cross_entropy_with_logits(found, wanted, reduction="sum")
    lines = [line for example in group.examples for line in example.lines]
    loss = fault_loss(torch.cat(logits), *fault_targets(lines, model.device))
    loss = loss + _POINTER_WEIGHT * sum(map(_pointer_loss, group.examples, encoded))
    return loss + _PAIR_WEIGHT * _pair_loss(group.examples, logits)


def fine_tune(model: StandardModel, recipe: Recipe, space: Workspace, checkpoint: Path) -> None:
    """It resumes from the checkpoint, and leaves the model as the last step does."""
    draws, tuned, link = Sampler(space).epoch(), weights(model), space.link("starter")
    space.linker("starter")
    losses, began = [], time.monotonic()

    def gradients(draw: Draw, seed: float) -> tuple[Tensor, ...]:
        group = draw(rng := Random(seed))
        graphs = to_graphs(
            group.examples, space.parser, link if rng.random() > _WITHOUT_FACTS else DocumentGraph
        )
        value = group_loss(model, group, graphs, rng.random() > _WITHOUT_GRAPH)
        losses.append(value.item())
        return torch.autograd.grad(value, list(tuned.values()), materialize_grads=True)

    def loss(batch: Sequence[Draw], rng: Random) -> Tensor:
        """A stand-in that has the batch's gradient. A group for each core wastes less than all cores on each."""
        list(pool.map(LoRA.merge, (module for module in model.modules() if isinstance(module, LoRA))))
        found = pool.map(gradients, batch, [rng.random() for _ in batch])
        pairs = list(zip(tuned.values(), zip(*found, strict=True), strict=True))
        if trainer.step % 25 == 0:
            print(
                f"step {trainer.step}: loss {sum(losses) / len(losses):.2f}, {time.monotonic() - began:.0f} s",
                flush=True,
            )
            losses.clear()
        return sum((weight * sum(parts)).sum() for weight, parts in pairs) / len(batch)

    def decay(done: float) -> float:
        return min(done / _WARM_UP, 1.0, 1.6 * (1 - done))

    groups = [
        {"params": [weight for name, weight in tuned.items() if ("lora_" in name) == is_lora], "lr": rate}
        for is_lora, rate in ((True, recipe.schedule.learning_rate), (False, _HEAD_RATE))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    trainer = Trainer(
        model, optimizer, recipe.schedule, decay, checkpoint, f"{recipe.base.name} {len(draws)}"
    )
    cores = os.cpu_count()
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        trainer.fit(draws, loss, float)
