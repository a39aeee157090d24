"""Prune a trained model's encoder, and distil the model into it: the `fast` stage of train_shipped.py."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import mse_loss

from coherence.graph import DocumentGraph
from coherence.models.encoders import Layer, Packing
from coherence.models.fast import FastModel
from coherence.models.model_file import read_model, write_model
from coherence.training.datasets import Dataset
from coherence.training.order_models import FAST_RECIPE, fit, make_variants, prune_units, refit, start_pruning
from coherence.training.trainer import Schedule

HEADS, INNER, DOCUMENTS = 6, 256, 8_000
SCHEDULE = Schedule(epochs=1, batch_size=4, learning_rate=8e-4, seed=1)


def prune_heads(layer: Layer, whole: Layer, states: torch.Tensor, packing: Packing) -> None:
    """Drop one head at a time: the one that the others can best stand in for."""
    heads, width = whole.attention(states, packing), layer.head_width
    centred, kept = (heads - heads.mean(0)).double(), torch.arange(heads.shape[1])
    gram = centred.T @ centred + torch.eye(len(kept))
    moments = gram @ whole.out_proj.weight.T.double()

    def explained(some: torch.Tensor) -> float:
        return float((torch.linalg.solve(gram[some][:, some], moments[some]) * moments[some]).sum())

    while len(kept) > layer.out_proj.in_features:
        fewer = [torch.cat([kept[:i], kept[i + width :]]) for i in range(0, len(kept), width)]
        kept = max(fewer, key=explained)
    refit(layer.out_proj, whole.out_proj, heads, kept)
    rows = torch.cat([kept + i * heads.shape[1] for i in range(3)])
    layer.qkv.load_state_dict({name: tensor[rows] for name, tensor in whole.qkv.state_dict().items()})


@torch.no_grad()
def pruned(teacher: FastModel, train: Dataset) -> FastModel:
    student = FastModel(teacher.relations, teacher.shape["layers"], INNER, HEADS)
    rest = {name: value for name, value in teacher.state_dict().items() if not name.startswith("encoder.")}
    student.load_state_dict(rest, strict=False)
    states, packing = start_pruning(student.encoder, teacher.encoder, train, SCHEDULE.seed)
    for layer, whole in zip(student.encoder.layers, teacher.encoder.layers, strict=True):
        prune_heads(layer, whole, states, packing)
        states = prune_units(layer, whole, states, packing)
    return student


def loss(
    teacher: FastModel, student: FastModel, graphs: Sequence[DocumentGraph], rng: random.Random
) -> torch.Tensor:
    """The usual loss, and the distance from the teacher's log-odds, sentence vectors and token vectors."""
    batch = make_variants(graphs, rng)
    pools = [variants.pool for variants in batch]
    with torch.no_grad():
        targets = teacher.encode_graphs(pools)
    losses = []
    for variants, ours, theirs in zip(batch, student.encode_graphs(pools), targets, strict=True):
        with torch.no_grad():
            wanted = teacher.logits(variants.pool, theirs, variants.orders)
        logits = student.logits(variants.pool, ours, variants.orders)
        vectors, tokens = (
            mse_loss(torch.cat(a), target := torch.cat(b)) / target.var()
            for a, b in zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
        )
        losses.append(variants.loss(student, logits) + mse_loss(logits, wanted) + 2 * (vectors + tokens))
    return torch.stack(losses).mean()


def distil(model: Path, train: Dataset, dev: Dataset, output: Path) -> float:
    """Returns the accuracy on dev. A run that is stopped resumes from a checkpoint beside the model."""
    teacher = FastModel.from_file(read_model(model))
    student = pruned(teacher, train)
    sample = Dataset(random.Random(SCHEDULE.seed).sample(train.documents, min(DOCUMENTS, len(train))))
    recipe = FAST_RECIPE._replace(schedule=SCHEDULE, loss=partial(loss, teacher))
    [accuracy] = fit(student, recipe, sample, dev, model.with_suffix(".distilling"), str(student.shape))
    write_model(output, student.to_file())
    return accuracy
