"""The default model's logits and loss for a batch, in a few large operations, which is what a GPU needs."""

from functools import partial

import numpy as np
import torch
from batches import Group
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from coherence.models.rgcn import batch_by_length
from coherence.models.standard import StandardModel, pointer_logits
from coherence.training.adapt import fault_loss

_PAIR, _POINTER, _RATING, _RANK, _STRENGTH = 1.0, 0.3, 8.0, 0.6, 1.5
_BATCH_TOKENS = {"cpu": 1_500, "cuda": 14_000}


def _pooled(model: StandardModel, batch: Group) -> Tensor:
    """[spans, STATE + pointer]"""
    windows, states, starts, taken = batch.windows, [], {}, 0
    # A CPU has not the memory for a whole batch's activations.
    on_cpu = model.device.type == "cpu" and model.training
    encode = partial(checkpoint, model.encoder, use_reentrant=False) if on_cpu else model.encoder
    for some in batch_by_length(
        range(len(windows)), lambda i: len(windows[i].tokens), _BATCH_TOKENS[model.device.type]
    ):
        found = encode([windows[i].tokens for i in some])
        starts |= {i: taken + row * found.shape[1] for row, i in enumerate(some)}
        states.append(found.flatten(0, 1))
        taken += len(states[-1])
    first, end = np.concatenate([np.add(window.spans, starts[i]) for i, window in enumerate(windows)]).T
    lengths = end - first
    rows = np.repeat(end - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return model.pool(torch.cat(states).index_select(0, model.tensor(rows)), model.tensor(lengths))


def _forward(model: StandardModel, batch: Group) -> tuple[Tensor, Tensor]:
    """The sentences' logits, and the pooled spans."""
    pooled = _pooled(model, batch)
    judged = [row >= window.context for window in batch.windows for row in range(len(window.spans))]
    chunks = pooled.index_select(0, model.tensor(np.flatnonzero(judged)))
    states = model.heads.sentence_states(chunks, model.tensor(batch.sentences[:, 0]).long())
    return model.heads(states, batch.features()), pooled


def _pointer_loss(pooled: Tensor, pointers: Tensor) -> Tensor:
    first, span, wanted = pointers.long().T
    others = torch.arange(len(pooled), device=pooled.device)
    outside = (others < first[:, None]) | (others > span[:, None])
    logits = pointer_logits(pooled[span], pooled).masked_fill(outside, -1e4)
    return functional.cross_entropy(logits, wanted, reduction="sum")


def _rank_loss(values: Tensor, rows: Tensor) -> Tensor:
    """Each row has what should be lower, what should be higher, and a weight."""
    return functional.softplus(values[rows[:, 0].long()] - values[rows[:, 1].long()]) @ rows[:, 2]


def _scores(logits: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """[texts]: `verdicts.mean_strength`, of the score's head alone."""
    roots = (functional.softplus(-logits) + 1e-4).sqrt()
    total, weight = torch.segment_reduce(torch.stack([roots * words, words], 1), "sum", lengths=lengths).T
    return (-((total / weight) ** 2)).exp()


def loss(model: StandardModel, batch: Group) -> Tensor:
    """Summed over the batch."""
    tables = batch.sentences, batch.texts, batch.pointers, batch.pairs, batch.ranks
    sentences, texts, pointers, pairs, ranks = (model.tensor(table, torch.float32) for table in tables)
    (_, words, labels, weights, strengths), (lengths, wanted) = sentences.T, texts.T
    logits, pooled = _forward(model, batch)
    scores = _scores(logits[:, 0], words, lengths.long())
    distilled = functional.binary_cross_entropy_with_logits(
        logits[:, 0], strengths.nan_to_num(), strengths.isfinite().float(), reduction="sum"
    )
    return (
        fault_loss(logits, labels.long(), weights)
        + _POINTER * _pointer_loss(pooled, pointers)
        + _PAIR * _rank_loss(logits[:, 1], pairs)
        + _RATING * ((scores - wanted.nan_to_num()) * wanted.isfinite()).square().sum()
        + _RANK * _rank_loss(8 * scores, ranks)
        + _STRENGTH * distilled
    )
