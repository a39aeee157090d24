"""Intervals, paired tests and rank correlations. The unit that is resampled is the document, or the group."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from ..graph import Floats, Ints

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
