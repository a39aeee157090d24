"""Fine-tune the context encoder. An example is seen once, so its logits are held-out ones for the RGCN."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save_file
from sampler import Sampler
from torch import nn
from torch.nn.functional import softplus

from coherence.models.devices import choose_device
from coherence.models.encoders import ContextEncoder
from coherence.models.pretrained import ROBERTA
from coherence.runtime.files import replacing
from coherence.training.adapt import fault_loss, fault_targets
from coherence.training.corruptions import Example

BATCH, RATE, WARM_UP, RANK = 8, 1e-3, 40, 32
# Once the plain faults are known, each step has this many minimal pairs, which teach the subtle ones.
PAIRS, PAIRS_FROM, PAIR_WEIGHT = 3, 625, 2
# Sentences in an example, from each step on. Short ones teach most for their cost; the RGCN needs long ones too.
SIZES = {0: (3, 4, 4, 5, 5, 6), 400: (3, 4, 4, 5, 5, 6, 7, 8, 10, 12)}
SIZES[1100] = (*SIZES[400], 3, 4, 5, 6, 14, 20)
# The last steps, at a low rate, add fluent nonsense and very short texts.
MAIN, STEPS = 1450, 1550


class LoRA(nn.Module):
    """A frozen linear layer, and a low-rank update to it (Hu et al., 2021): y = W x + b + up(down(x))"""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.frozen(states), self.down(states), self.up.weight.T)


def untrained() -> ContextEncoder:
    encoder = ContextEncoder()
    encoder.load_state_dict(ROBERTA.state_dict(encoder.LAYERS), strict=False, assign=True)
    for layer in encoder.layers.requires_grad_(False)[encoder.FROZEN_LAYERS :]:
        for part in encoder.LORA_TARGETS:
            setattr(layer, part, LoRA(getattr(layer, part)))
    return encoder


def _rate(step: int) -> float:
    if step > MAIN:
        return RATE / 4 * min((step - MAIN) / 10, (STEPS + 1 - step) / (STEPS - MAIN))
    return RATE * min(step / WARM_UP, 1, 1.6 * (1.01 - step / MAIN))


def _batch(sampler: Sampler, step: int) -> list[list[Example]]:
    """Examples alone, and minimal pairs."""
    rng, sizes = Random(step), SIZES[max(start for start in SIZES if start <= step)]
    if step > MAIN:
        alone = [
            *(sampler.brief(rng) for _ in range(3)),
            *(sampler.example(rng, SIZES[0]) for _ in range(2)),
        ]
        return [
            sampler.nonsense(rng),
            sampler.minimal_pair(rng),
            sampler.minimal_pair(rng),
            *([single] for single in alone),
        ]
    pairs = [sampler.minimal_pair(rng) for _ in range(PAIRS if step > PAIRS_FROM else 0)]
    return pairs + [[sampler.example(rng, sizes)] for _ in range(PAIRS if pairs else BATCH)]


def recorded(example: Example, logits: torch.Tensor) -> str:
    lines = [(line.text, line.fault, line.weight) for line in example.lines]
    return json.dumps({"lines": lines, "breaks": example.breaks, "logits": logits.tolist()})


def tune(sampler: Sampler, work: Path) -> None:
    torch.manual_seed(0)
    encoder = untrained().to(device := choose_device("auto"))
    weights = {name: weight for name, weight in encoder.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(weights.values(), RATE, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    checkpoint, done = work / "tuning.checkpoint", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        encoder.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]

    def learn(examples: list[Example]) -> tuple:
        passages = [([line.text for line in example.lines], example.breaks) for example in examples]
        logits = encoder.head(
            encoder([window for passage in passages for window in encoder.windows(*passage)])
        )
        lines = [line for example in examples for line in example.lines]
        loss = fault_loss(logits, *fault_targets(lines, device))
        if len(examples) == 2:
            # A sentence against itself: what is peculiar to it cancels out, and only its context is learned.
            sound = {line.text: i for i, line in enumerate(examples[0].lines) if not line.fault}
            for i, line in enumerate(lines):
                if line.fault and line.text in sound:
                    loss += PAIR_WEIGHT * line.weight * softplus(logits[i, 0] - logits[sound[line.text], 0])
        loss = loss / (5 * BATCH)
        parts = logits.detach().split([len(example.lines) for example in examples])
        return loss.item(), parts, torch.autograd.grad(loss, list(weights.values()))

    # An example for each core wastes less than all cores on each product.
    cores, losses, records, began = torch.get_num_threads(), [], [], time.monotonic()
    torch.set_num_threads(1)
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        for step in range(done + 1, STEPS + 1):
            batch = _batch(sampler, step)
            batch.sort(
                key=lambda examples: -sum(len(line.text) for example in examples for line in example.lines)
            )
            lost, logits, gradients = zip(*pool.map(learn, batch), strict=True)
            for weight, parts in zip(weights.values(), zip(*gradients, strict=True), strict=True):
                weight.grad = sum(parts)
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimiser.param_groups[0]["lr"] = _rate(step)
            optimiser.step()
            losses.append(sum(lost))
            records += map(recorded, chain(*batch), chain(*logits))
            if step % 25 == 0 or step == STEPS:
                print(f"step {step}: loss {sum(losses) / len(losses):.3f}, {time.monotonic() - began:.0f} s")
                (work / f"read-{step:05}.jsonl").write_text("\n".join(records))
                state = {name: weight.detach() for name, weight in weights.items()}
                with replacing(checkpoint) as file:
                    torch.save({"weights": state, "optimiser": optimiser.state_dict(), "step": step}, file)
                losses, records = [], []
            if step % 100 == 0 or step == STEPS:
                float16 = {name: weight.detach().half().cpu() for name, weight in weights.items()}
                save_file(float16, work / f"reader-{step:05}.safetensors")
    torch.set_num_threads(cores)
