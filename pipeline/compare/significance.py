"""Whether one system's scores differ from another's by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..evaluation.statistics import interval, resamples, sign_flip_test
from ..graph import Floats

LEVEL = 0.05
# A text's score varies in its last digits with the batch that it was in.
_TIE = 1e-5
# The share of the inputs that a system may lose, or do worse on, by chance.
NEGLIGIBLE = 0.05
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
    # Ties give the test nothing, but where nearly all are ties they show that little has changed.
    is_steady = len(gaps) >= _FEWEST_PAIRS and -np.sign(gaps).mean() <= NEGLIGIBLE + _TIE
    enough = np.count_nonzero(gaps) >= _FEWEST_PAIRS or is_steady
    return Contrast(float(gaps.mean()), low, high, sign_flip_test(gaps, 0), bool(enough))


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


def loses_outputs(first: Floats, other: Floats, *, are_paired: bool) -> bool:
    """Given each input's share of samples with a score. Losing many is a fault even where no test could show it."""
    fall = float(first.mean() - other.mean()) if len(first) and len(other) else 0.0
    if fall <= 0 or fall > NEGLIGIBLE + _TIE:
        return fall > 0
    return (paired(other - first) if are_paired else unpaired(first, other)).p_value < LEVEL
