"""Halve a trained model's encoder, and teach it the model's own judgements: the second step of train_shipped.py."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import mse_loss

from coherence.graph import DocumentGraph
from coherence.models.examples import Examples
from coherence.models.model_file import ModelFile, read_model, write_model
from coherence.models.rgcn import faults
from coherence.models.rgcn.edge_aware import EdgeAwareNetwork
from coherence.models.rgcn.method import Rgcn, load_network
from coherence.models.rgcn.training import Plan, Trainer
from coherence.models.rgcn.trimming import trim

HEADS, INNER = 6, 256
DOCUMENTS, BATCH_SIZE, LEARNING_RATE, SEED = 8_000, 4, 8e-4, 1


def trimmed(teacher: EdgeAwareNetwork, train: Examples) -> EdgeAwareNetwork:
    student = EdgeAwareNetwork(teacher.relations, teacher.shape["layers"], INNER, HEADS)
    rest = {name: value for name, value in teacher.state_dict().items() if not name.startswith("encoder.")}
    student.load_state_dict(rest, strict=False)
    trim(student.encoder, teacher.encoder.stack(), train, SEED)
    return student


def loss(
    student: EdgeAwareNetwork, teacher: EdgeAwareNetwork, graphs: Sequence[DocumentGraph], rng: random.Random
) -> torch.Tensor:
    """The usual loss, and the distance from the teacher's log-odds, sentence vectors and word vectors."""
    versions = faults.of_batch(graphs, rng)
    pools = [made.pool for made in versions]
    with torch.no_grad():
        taught = teacher.encode_all(pools)
    losses = []
    for made, ours, theirs in zip(versions, student.encode_all(pools), taught, strict=True):
        with torch.no_grad():
            wanted = teacher.logits(made.pool, theirs, made.orders)
        logits = student.logits(made.pool, ours, made.orders)
        vectors, words = (
            mse_loss(torch.cat(a), target := torch.cat(b)) / target.var()
            for a, b in zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
        )
        losses.append(student.document_loss(made, logits) + mse_loss(logits, wanted) + 2 * (vectors + words))
    return torch.stack(losses).mean()


def distil(model: Path, train: Examples, dev: Examples, output: Path) -> float:
    """Returns the accuracy on dev. A run that is stopped resumes from a checkpoint beside the model."""
    teacher = load_network(read_model(model)).eval()
    student = trimmed(teacher, train)
    documents = random.Random(SEED).sample(train.documents, min(DOCUMENTS, len(train)))
    plan = Plan(1, BATCH_SIZE, LEARNING_RATE, SEED, f"{student.settings()} {train.digest()}")
    [accuracy] = Trainer(student, plan, model.with_suffix(".distilling")).fit(
        documents, partial(loss, student, teacher), lambda: dev.accuracy(Rgcn(student))
    )
    student.calibrate(dev, SEED)
    write_model(output, ModelFile(student.settings(), student.arrays()))
    return accuracy
