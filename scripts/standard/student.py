"""Distil the careful model's encoder into a small one, which then works with the same heads."""

import copy
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from transfer import Transfer

from coherence.models.deberta import MAX_TOKENS, pretrained_state
from coherence.models.devices import choose_device, cpu_has
from coherence.models.features import FEATURES, Features
from coherence.models.model_file import ModelFile
from coherence.models.pretrained import DEBERTA_XSMALL
from coherence.models.standard import STATE, StandardModel, pointer_logits
from coherence.training.trainer import Schedule, Trainer

STEPS, _STEP_TOKENS, _RATE, _WARM_UP = 17_000, 16_384, 4e-4, 0.03
# Attention costs less in short rows, so long windows get steps of their own.
_ROW_LENGTHS = 256, 256, 256, MAX_TOKENS
_DEPTHS, _HIDDEN = 4, 1.0
_REPORT_STEPS = 250


class Batch(NamedTuple):
    """Windows packed into rows. Positions are relative, so a mask is all that it takes to keep them apart."""

    tokens: Tensor  # [rows, length]
    windows: Tensor  # [rows, length]: the number of each token's window
    places: Tensor  # of the spans' tokens, in the flattened rows
    lengths: Tensor  # [spans]


@dataclass
class Batches(Dataset):
    transfer: Transfer

    def __getitem__(self, step: int) -> Batch:
        rng, length = Random(step), _ROW_LENGTHS[step % len(_ROW_LENGTHS)]
        tokens, windows = np.zeros((2, _STEP_TOKENS // length, length), int)
        drawn, room, used, spans = [], tokens.size, np.zeros(len(tokens), int), []
        while room > 0:
            window = self.transfer.draw(rng)
            is_filler = len(window.tokens) <= min(_ROW_LENGTHS) < length
            if len(window.tokens) <= length and (not is_filler or rng.random() < 0.1):
                drawn.append(window)
                room -= len(window.tokens)
        for number, window in enumerate(sorted(drawn, key=lambda window: -len(window.tokens)), 1):
            for row in np.flatnonzero(used + len(window.tokens) <= length)[:1]:
                place = slice(used[row], used[row] + len(window.tokens))
                tokens[row, place], windows[row, place], used[row] = window.tokens, number, place.stop
                spans += [np.arange(*span) + row * length + place.start for span in window.spans]
        return Batch(*map(torch.tensor, (tokens, windows, np.concatenate(spans), list(map(len, spans)))))


class Outputs(NamedTuple):
    hidden: list[Tensor]  # [tokens, width], at evenly spaced depths
    units: Tensor  # [tokens, STATE / 2], before the activation
    states: Tensor  # [spans, STATE]
    logits: Tensor
    pointers: Tensor  # [spans, spans], as log probabilities
    is_last: Tensor  # [spans]: in its window


def _outputs(model: StandardModel, batch: Batch) -> Outputs:
    encoder, mask = model.encoder, (batch.windows[:, :, None] != batch.windows[:, None]) * -1e9
    states, depth = [encoder.embeddings_norm(encoder.token_embeddings(batch.tokens))], len(encoder.layers)
    with torch.autocast("cuda", torch.bfloat16, enabled=model.device.type == "cuda"):
        for layer in encoder.layers:
            states.append(layer(states[-1], mask))
    chosen = (states[depth * (i + 1) // _DEPTHS] for i in range(_DEPTHS))
    hidden = [some.flatten(0, 1).index_select(0, batch.places) for some in chosen]
    pooled = model.pool(hidden[-1], batch.lengths)
    # The graph gives both models the same, so it is left out.
    logits = model.heads(pooled[:, :STATE], Features(np.zeros((len(pooled), FEATURES)), []))
    owners = batch.windows.flatten()[batch.places[batch.lengths.cumsum(0) - 1]]
    pointers = pointer_logits(pooled, pooled).masked_fill(~(owners[:, None] == owners).tril(), -1e4)
    is_last = owners != owners.roll(-1)
    return Outputs(
        hidden, model.dense(hidden[-1]), pooled[:, :STATE], logits, pointers.log_softmax(1), is_last
    )


def unexplained(found: Tensor, wanted: Tensor) -> Tensor:
    """The share of the variance."""
    return functional.mse_loss(found.float(), wanted) / wanted.var(0).mean()


def _losses(ours: Outputs, theirs: Outputs, projections: nn.ModuleList) -> Iterator[Tensor]:
    pairs = zip(projections, ours.hidden, theirs.hidden, strict=True)
    yield sum(unexplained(project(a), (b - b.mean(0)) / b.std(0)) for project, a, b in pairs) / _DEPTHS
    yield unexplained(ours.units, theirs.units)
    yield unexplained(ours.states, theirs.states)
    score, odds = (functional.smooth_l1_loss(ours.logits[:, i], theirs.logits[:, i]) for i in range(2))
    faulty = (-theirs.logits[:, 1]).sigmoid()
    yield 0.8 * score
    yield 0.2 * odds + functional.binary_cross_entropy_with_logits(-ours.logits[:, 1], faulty)
    classes = (outputs.logits[:, 2:].log_softmax(1) for outputs in (ours, theirs))
    for found, wanted in classes, (ours.pointers, theirs.pointers):
        divergence = functional.kl_div(found, wanted, reduction="none", log_target=True).sum(1)
        yield 0.5 * (divergence * (0.15 + faulty)).mean()
    # The log-odds of each fault, which rank sentences even where it is unlikely. Variants end their windows.
    found, wanted = (o.logits[:, 2:].log_softmax(1) - o.logits[:, 1:2] for o in (ours, theirs))
    errors = functional.smooth_l1_loss(found, wanted, reduction="none") * (wanted / 3 + 2).sigmoid()
    yield (errors.sum(1) * (0.1 + 0.5 * theirs.is_last)).mean()


def decay(done: float) -> float:
    return min(done / _WARM_UP, 1.0, 1.5 * (1 - done))


def frozen(file: ModelFile) -> StandardModel:
    teacher, device = StandardModel.from_file(file).requires_grad_(False), choose_device("auto")
    if device.type == "cuda" or cpu_has(b"avx512_bf16"):
        teacher.encoder = teacher.encoder.to_bfloat16()
    return teacher.to(device)


def untrained(teacher: StandardModel) -> StandardModel:
    torch.manual_seed(0)
    model = StandardModel(DEBERTA_XSMALL, teacher.thresholds)
    model.encoder.load_state_dict(pretrained_state(DEBERTA_XSMALL), assign=True)
    model.encoder.layers = copy.deepcopy(model.encoder.layers).requires_grad_()
    model.encoder.embeddings_norm = copy.deepcopy(model.encoder.embeddings_norm).requires_grad_()
    model.dense.weight.data /= 10
    model.heads, model.names = copy.deepcopy(teacher.heads), teacher.names
    return model.to(teacher.device)


def distil(model: StandardModel, teacher: StandardModel, batches: Batches, checkpoint: Path) -> None:
    """All of the encoder but its embeddings is fine-tuned. It resumes from the checkpoint."""
    projections = nn.ModuleList(nn.Linear(model.base.width, teacher.base.width) for _ in range(_DEPTHS))
    for projection in projections:
        nn.init.zeros_(projection.weight)
    trained = nn.ModuleList([model.encoder, model.dense, model.pointer, projections]).to(model.device)
    tuned = [weight for weight in trained.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(tuned, _RATE, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    if model.device.type == "cuda":
        for layer in *model.encoder.layers, *teacher.encoder.layers:
            layer.compile(dynamic=False)
    model.eval()

    trainer = Trainer(trained, optimizer, Schedule(1, 1, _RATE), decay, checkpoint, str(STEPS))
    steps, workers = range(trainer.step, STEPS), max(1, (os.cpu_count() or 0) * 3 // 4)
    stream = iter(
        DataLoader(batches, None, sampler=steps, num_workers=workers, multiprocessing_context="fork")
    )
    recent, began = [], time.monotonic()

    def loss(*_: object) -> Tensor:
        batch = Batch(*(part.to(model.device) for part in next(stream)))
        with torch.no_grad():
            wanted = _outputs(teacher, batch)
        hidden, *others = _losses(_outputs(model, batch), wanted, projections)
        recent.append(torch.stack([hidden, *others]).detach())
        if trainer.step % _REPORT_STEPS == 0:
            means = " ".join(f"{mean:.3f}" for mean in sum(recent) / len(recent))
            print(f"step {trainer.step}: losses {means}, {time.monotonic() - began:.1f} s", flush=True)
            recent.clear()
        # The teacher's hidden states show the way at first. Later they would only take up capacity.
        return _HIDDEN * max(0, 1 - trainer.step / STEPS / 0.8) * hidden + sum(others)

    trainer.fit(range(STEPS), loss, float)
    # What follows has batches of any shape, and each would be compiled afresh.
    torch.compiler.set_stance("force_eager")
