"""Whether one system's scores differ from another's by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..evaluation.statistics import interval, resamples, sign_flip_test
from ..graph import Floats

LEVEL = 0.05
# A text's score varies in its last digits with the batch that it was in.
_TIE = 1e-5
# With fewer, no outcome reaches the level.
_FEWEST_PAIRS, _FEWEST_UNPAIRED = 6, 4


class Contrast(NamedTuple):
    difference: float
    low: float | None
    high: float | None
    p_value: float
    enough: bool


def _means(values: Floats, seed: int = 0) -> Floats:
    return np.array([values[drawn].mean() for drawn in resamples(len(values), seed)])


def mean_interval(values: Floats) -> tuple[float, float] | tuple[None, None]:
    return interval(_means(values)) if len(values) > 1 else (None, None)


def differences(first: Floats, other: Floats) -> Floats:
    return np.where(abs(other - first) < _TIE, 0.0, other - first)


def paired(gaps: Floats) -> Contrast:
    low, high = mean_interval(gaps)
    return Contrast(float(gaps.mean()), low, high, sign_flip_test(gaps, 0), len(gaps) >= _FEWEST_PAIRS)


def unpaired(first: Floats, other: Floats) -> Contrast:
    difference, fewer = float(other.mean() - first.mean()), min(len(first), len(other))
    if fewer < 2:
        return Contrast(difference, None, None, 1.0, False)
    test = stats.permutation_test(
        (first, other),
        lambda x, y, axis: y.mean(axis) - x.mean(axis),
        n_resamples=2_000,
        batch=100,
        random_state=0,
    )
    low, high = interval(_means(other, 1) - _means(first))
    return Contrast(difference, low, high, float(test.pvalue), fewer >= _FEWEST_UNPAIRED)


def lost_more_pairs(lost: int, gained: int) -> bool:
    """McNemar's exact test, on the inputs for which only one of the two systems has a score."""
    return lost > gained and bool(stats.binomtest(lost, lost + gained).pvalue < LEVEL)


def lost_a_larger_share(first: tuple[int, int], other: tuple[int, int]) -> bool:
    """Fisher's exact test, on each system's counts of inputs with a score and without."""
    return first[0] * other[1] > first[1] * other[0] and bool(stats.fisher_exact([first, other])[1] < LEVEL)
