"""Set where marks and verdicts begin, on dev files: find the most faults, within a budget of false marks."""

from collections.abc import Sequence

import labelled
import numpy as np
import torch
from model import Tests
from readings import Readings
from torch import Tensor

from coherence.graph import DocumentGraph
from coherence.models.verdicts import CLASSES, Thresholds, possible, without_slips

# False marks for each sentence of a sound genre, and the share of sound everyday texts with any.
# They are below what is promised of test files, since thresholds fit their dev files a little too well.
MARKS, MARKED_TEXTS = 0.006, 0.06
# The share of sound texts whose score alone makes them uneven, and the margin below the worst that is broken.
UNEVEN, BROKEN = 0.015, 0.85
_PLANTED_WEIGHT, _SPREAD_PENALTY, _BUDGET_PENALTY = 1.0, 0.004, 2.0
# A small genre's rate is mostly chance, so it is mixed with this many sentences at the mean rate.
_PRIOR_SENTENCES = 1_600


def _odds(readings: Readings, graphs: Sequence[DocumentGraph]) -> list[Tensor]:
    predictions = zip(graphs, readings.predictions(graphs), strict=True)
    return [torch.tensor(found.odds * possible(graph.document)) for graph, found in predictions]


def _padded(texts: Sequence[Tensor]) -> Tensor:
    """[texts, sentences, classes]"""
    return torch.nn.utils.rnn.pad_sequence(list(texts), batch_first=True)


def _fault_odds(readings: Readings, sound: dict[str, list[DocumentGraph]]) -> dict[str, float]:
    _, clean, faulty = zip(*labelled.everyday(readings.space, "dev"), strict=True)
    found = _odds(readings, [text.graph for text in faulty])
    everyday = _padded([odds[sorted(text.faulty)] for odds, text in zip(found, faulty, strict=True)])
    planted = _padded(
        [
            odds[sorted(case.corrupted)]
            for cases, graphs in Tests(readings.space, readings, "dev").planted().values()
            for case, odds in zip(cases, _odds(readings, graphs), strict=True)
            if case.corrupted
        ]
    )
    texts = _padded(_odds(readings, [text.graph for text in clean]))
    genres = [torch.cat(_odds(readings, graphs))[:, None] for graphs in sound.values()]
    logs = torch.zeros(len(CLASSES), dtype=torch.float64, requires_grad=True)

    def share(odds: Tensor, softness: float) -> Tensor:
        """Of these texts, with a mark. A soft step gives a gradient."""
        return ((odds @ (-logs).exp()).amax(1).clamp(min=1e-30).log() / softness).sigmoid().mean()

    def spent(softness: float) -> Tensor:
        rates = torch.stack([share(genre, softness) for genre in genres])
        sizes = rates.new_tensor([len(genre) for genre in genres])
        rates = (rates * sizes + rates.mean() * _PRIOR_SENTENCES) / (sizes + _PRIOR_SENTENCES)
        return torch.cat([share(texts, softness)[None] / MARKED_TEXTS, rates / MARKS])

    optimizer = torch.optim.Adam([logs], 0.03)
    for softness in np.geomspace(0.5, 0.15, 600):
        gain = share(everyday, softness) + _PLANTED_WEIGHT * share(planted, softness)
        loss = (
            _SPREAD_PENALTY * logs.var()
            + _BUDGET_PENALTY * (spent(softness) - 1).relu().square().sum()
            - gain
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    while spent(1e-6).max() > 1:
        logs.data += 0.02
    return {name: float(f"{odds:.3g}") for name, odds in zip(CLASSES, logs.exp().tolist(), strict=True)}


def choose(readings: Readings) -> Thresholds:
    sound = labelled.sound(readings.space, "dev")
    odds = _fault_odds(readings, sound)
    readings.model.thresholds = Thresholds(odds, 0, 0)
    scores = [
        score for score in readings.scores([g for some in sound.values() for g in some]) if score.verdict
    ]
    uneven = np.quantile([score.value for score in scores], UNEVEN)
    # Genres that training never saw have lower strengths, and are no more broken for that.
    for cases, graphs in Tests(readings.space, readings, "dev").planted().values():
        scores += readings.scores(
            [graph for case, graph in zip(cases, graphs, strict=True) if case.fault == "none"]
        )
    broken = BROKEN * min(without_slips(np.array(score.strengths)) for score in scores)
    return Thresholds(odds, round(float(uneven), 2), round(broken, 2))
