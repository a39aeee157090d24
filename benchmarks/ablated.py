"""The default model with some of its parts withheld from the judge, which is trained again without them."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from readings import Readings
from safetensors.torch import load_file
from torch import Tensor

from coherence.graph import DocumentGraph
from coherence.models.base import Score
from coherence.models.features import SentenceFeatures
from coherence.models.standard import SentenceRGCN

# The judge learns this many relations first, and coreference in a stage of its own.
BEFORE_PRONOUNS = 8
PARTS = ("reader", "fit", "order", "graph")
VARIANTS = {
    "Reader": PARTS[:1],
    "Reader and fit": PARTS[:2],
    "Reader, fit and order network": PARTS[:3],
    "All, with the graph's edges": PARTS,
    "All but the reader": PARTS[1:],
}


def judge_path(work: Path, parts: tuple[str, ...]) -> Path:
    return work / "reader" / f"judge-{'-'.join(parts)}.safetensors"


def masked(
    read: Tensor, evidence: SentenceFeatures, parts: tuple[str, ...]
) -> tuple[Tensor, SentenceFeatures]:
    """What a judge with only these parts is told."""
    other = evidence.other * np.where(np.arange(evidence.other.shape[1]) < 2, "order" in parts, 1)
    relations = [
        relation._replace(weight=relation.weight * ("graph" in parts)) for relation in evidence.relations
    ]
    told = evidence._replace(
        similarity=evidence.similarity * ("fit" in parts), other=other, relations=relations
    )
    return read * ("reader" in parts), told


def scores_of(readings: Readings, parts: tuple[str, ...]) -> Callable[[Sequence[DocumentGraph]], list[Score]]:
    judge, lesser = SentenceRGCN(BEFORE_PRONOUNS).eval(), copy.copy(readings)
    judge.load_state_dict(load_file(judge_path(readings.space.work, parts)))
    lesser.scorer = copy.copy(readings.scorer)
    head = readings.scorer.context_encoder.head
    lesser.scorer.forward = lambda states, features: judge(*masked(head(states), features, parts))
    return lesser.scores
