"""From trials to rows, with intervals and paired tests. Documents, or groups of them, are resampled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from ..graph import Floats, Ints
from ..results import Accuracy, Correlation
from .tasks import Trial

BASELINE = "sentence-count"
_LENGTHS = ((2, 5), (6, 10), (11, 15), (16, 20), (21, 30), (31, 40), (41, None))
_RESAMPLES = 2_000


def resamples(units: int, seed: int) -> Iterator[Ints]:
    """The same draws for every method, which is what makes a comparison paired."""
    rng = np.random.default_rng(seed)
    return (rng.integers(units, size=units) for _ in range(_RESAMPLES))


def interval(estimates: Floats) -> tuple[float, float]:
    low, high = np.percentile(estimates, [2.5, 97.5])
    return float(low), float(high)


def sign_flip_test(differences: Floats, seed: int) -> float:
    """Two-sided: how often the units' differences sum to as much when each has a random sign."""
    rng, observed = np.random.default_rng(seed), abs(differences.sum()) - 1e-9
    extreme = sum(
        abs(rng.choice([-1, 1], len(differences)) @ differences) >= observed for _ in range(_RESAMPLES)
    )
    return float(extreme + 1) / (_RESAMPLES + 1)


def bootstrap_test(differences: Floats) -> float:
    """Two-sided: how often a resampled difference falls on the other side of 0."""
    fewer = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    return min(1.0, 2 * float(fewer + 1) / (len(differences) + 1))


def spearman(scores: Floats, ratings: Floats) -> float:
    """0 where either side is constant, and so ranks nothing."""
    if not np.ptp(scores) or not np.ptp(ratings):
        return 0.0
    return float(np.corrcoef(stats.rankdata(scores), stats.rankdata(ratings))[0, 1])


def kendall(scores: Floats, ratings: Floats) -> float:
    """Tau-b, and 0 where either side is constant."""
    return float(stats.kendalltau(scores, ratings).statistic) if np.ptp(scores) and np.ptp(ratings) else 0.0


@dataclass(frozen=True)
class Comparison:
    """The methods that were tried, and how many documents could not be used."""

    methods: Sequence[str]
    signatures: Sequence[str | None]
    skipped: int
    failed: int
    seed: int

    def labels(self, number: int, length: str, documents: int) -> dict[str, Any]:
        return {
            "method": self.methods[number],
            "length": length,
            "documents": documents,
            "skipped": self.skipped,
            "failed": self.failed,
            "signature": self.signatures[number],
        }


def by_length_band(trials: Sequence[Trial], banded: bool) -> Iterator[tuple[str, Sequence[Trial]]]:
    yield "all", trials
    for fewest, most in _LENGTHS if banded else ():
        if some := [trial for trial in trials if fewest <= trial.sentences <= (most or trial.sentences)]:
            yield f"{fewest}-{most}" if most else f"{fewest}+", some


def accuracies(trials: Sequence[Trial], length: str, comparison: Comparison) -> Iterator[Accuracy]:
    counts = np.array([trial.outcomes for trial in trials])  # [documents, methods, outcomes]
    wins, comparisons = counts[:, :, 0], counts[:, 0].sum(1)
    draws = resamples(len(trials), comparison.seed)
    estimates = np.array([100 * wins[draw].sum(0) / comparisons[draw].sum() for draw in draws])
    for number, (won, tied, lost) in enumerate(counts.sum(0).tolist()):
        low, high = interval(estimates[:, number])
        yield Accuracy(
            accuracy=100 * won / (won + tied + lost),
            low=low,
            high=high,
            wins=won,
            ties=tied,
            losses=lost,
            p_value=sign_flip_test(wins[:, number] - wins[:, 0], comparison.seed) if number else None,
            **comparison.labels(number, length, len(trials)),
        )


def correlations(trials: Sequence[Trial], length: str, comparison: Comparison) -> Iterator[Correlation]:
    ratings = np.array([trial.rating for trial in trials])
    members = defaultdict(list)
    for i, trial in enumerate(trials):
        members[trial.group].append(i)
    groups = [indices for name, indices in members.items() if name is not None and np.ptp(ratings[indices])]
    first = None
    for number, scores in enumerate(np.array([[*trial.scores, trial.sentences] for trial in trials]).T):
        within = np.array([spearman(scores[group], ratings[group]) for group in groups])
        draws = resamples(len(groups) or len(trials), comparison.seed)
        estimates = np.array(
            [within[draw].mean() if groups else spearman(scores[draw], ratings[draw]) for draw in draws]
        )
        first = estimates if first is None else first
        low, high = interval(estimates)
        taus = [kendall(scores[group], ratings[group]) for group in groups]
        yield Correlation(
            spearman=spearman(scores, ratings),
            kendall=kendall(scores, ratings),
            group_spearman=float(within.mean()) if groups else None,
            group_kendall=float(np.mean(taus)) if groups else None,
            low=low,
            high=high,
            p_value=bootstrap_test(estimates - first) if number else None,
            **comparison.labels(number, length, len(trials)),
        )
