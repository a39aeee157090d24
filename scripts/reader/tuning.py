"""Tune the reader. Each lesson is new when it is read, so its logits are kept as held-out ones for the graph."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from random import Random

import torch
from curriculum import Curriculum
from safetensors.torch import save_file
from torch.nn.functional import softplus

from coherence.models.devices import choose_device
from coherence.models.reading.planting import KINDS, Draft
from coherence.models.reading.reader import Reader, fault_loss
from coherence.runtime.files import replacing

BATCH, RATE, WARM_UP = 8, 1e-3, 40
# Once the plain faults are known, each step has this many pairs of twins, which teach the subtle ones.
TWINS, TWINS_FROM, TWIN_WEIGHT = 3, 625, 2
# Sentences in a lesson, from each step on. Short ones teach most for their cost; the judge needs long ones too.
SIZES = {0: (3, 4, 4, 5, 5, 6), 400: (3, 4, 4, 5, 5, 6, 7, 8, 10, 12)}
SIZES[1100] = (*SIZES[400], 3, 4, 5, 6, 14, 20)
# The last steps, at a low rate, add fluent nonsense and very short texts.
MAIN, STEPS = 1450, 1550


def _rate(step: int) -> float:
    if step > MAIN:
        return RATE / 4 * min((step - MAIN) / 10, (STEPS + 1 - step) / (STEPS - MAIN))
    return RATE * min(step / WARM_UP, 1, 1.6 * (1.01 - step / MAIN))


def _batch(curriculum: Curriculum, step: int) -> list[list[Draft]]:
    """Lessons alone, and pairs of twins."""
    rng, sizes = Random(step), SIZES[max(start for start in SIZES if start <= step)]
    if step > MAIN:
        alone = [
            *(curriculum.brief(rng) for _ in range(3)),
            *(curriculum.draft(rng, SIZES[0]) for _ in range(2)),
        ]
        return [
            curriculum.nonsense(rng),
            curriculum.twins(rng),
            curriculum.twins(rng),
            *([single] for single in alone),
        ]
    twins = [curriculum.twins(rng) for _ in range(TWINS if step > TWINS_FROM else 0)]
    return twins + [[curriculum.draft(rng, sizes)] for _ in range(TWINS if twins else BATCH)]


def recorded(draft: Draft, logits: torch.Tensor) -> str:
    lines = [(line.text, line.fault, line.weight) for line in draft.lines]
    return json.dumps({"lines": lines, "breaks": draft.breaks, "logits": logits.tolist()})


def tune(curriculum: Curriculum, work: Path) -> None:
    torch.manual_seed(0)
    reader, device = Reader(), choose_device("auto")
    reader.open_for_training()
    weights = reader.to(device).trained()
    optimiser = torch.optim.AdamW(weights.values(), RATE, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    checkpoint, done = work / "tuning.checkpoint", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        reader.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]

    def learn(drafts: list[Draft]) -> tuple:
        passages = [([line.text for line in draft.lines], draft.breaks) for draft in drafts]
        logits = reader.head(reader([window for passage in passages for window in reader.windows(passage)]))
        lines = [line for draft in drafts for line in draft.lines]
        kinds = torch.tensor([KINDS.index(line.fault) if line.fault else -1 for line in lines], device=device)
        loss = fault_loss(logits, kinds, torch.tensor([float(line.weight) for line in lines], device=device))
        if len(drafts) == 2:
            # A sentence against itself: what is peculiar to it cancels out, and only its context is learned.
            sound = {line.text: i for i, line in enumerate(drafts[0].lines) if not line.fault}
            for i, line in enumerate(lines):
                if line.fault and line.text in sound:
                    loss += TWIN_WEIGHT * line.weight * softplus(logits[i, 0] - logits[sound[line.text], 0])
        loss = loss / (5 * BATCH)
        parts = logits.detach().split([len(draft.lines) for draft in drafts])
        return loss.item(), parts, torch.autograd.grad(loss, list(weights.values()))

    # A lesson for each core wastes less than all cores on each product.
    cores, losses, records, began = torch.get_num_threads(), [], [], time.monotonic()
    torch.set_num_threads(1)
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        for step in range(done + 1, STEPS + 1):
            batch = _batch(curriculum, step)
            batch.sort(key=lambda drafts: -sum(len(line.text) for draft in drafts for line in draft.lines))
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
                halves = {name: weight.detach().half().cpu() for name, weight in weights.items()}
                save_file(halves, work / f"reader-{step:05}.safetensors")
    torch.set_num_threads(cores)
