import numpy as np
import pytest
from scipy import stats

from coherence.evaluation import statistics
from coherence.evaluation.tasks import Outcome, Trial

CONTEST = statistics.Comparison(["a", "b"], [None, None], skipped=0, failed=0, seed=0)


def test_ties_are_wrong_and_the_interval_resamples_documents():
    trials = [
        Trial(5, {}, [Outcome(20, 0, 0), Outcome(0, 20, 0) if i % 2 else Outcome(20, 0, 0)])
        for i in range(100)
    ]
    first, second = statistics.accuracies(trials, "all", CONTEST)
    assert (first.accuracy, first.low, first.high, first.p_value) == (100, 100, 100, None)
    assert (second.accuracy, second.wins, second.ties, second.losses) == (50, 1000, 1000, 0)
    # 100 documents give about 50 ± 10; 2,000 independent comparisons would give 50 ± 2.
    assert (second.low, second.high) == (pytest.approx(40, abs=2), pytest.approx(60, abs=2))
    assert second.p_value < 0.001


def test_the_paired_test_against_the_exact_one():
    differences = np.array([1.0] * 14 + [-1.0] * 6)
    assert statistics.sign_flip_test(differences, 0) == pytest.approx(
        stats.binomtest(14, 20).pvalue, abs=0.025
    )
    assert statistics.sign_flip_test(np.zeros(5), 0) == 1


def test_correlations_pooled_and_within_groups():
    rows = [(1, 4, "x"), (2, 5, "x"), (3, 6, "x"), (4, 1, "y"), (5, 2, "y"), (6, 3, "y")]
    trials = [Trial(3, {}, [], [score], rating, group) for score, rating, group in rows]
    method, baseline = statistics.correlations(trials, "all", CONTEST)
    assert method.spearman == pytest.approx(stats.spearmanr([1, 2, 3, 4, 5, 6], [4, 5, 6, 1, 2, 3]).statistic)
    assert (method.kendall, method.group_spearman, method.group_kendall) == pytest.approx((-0.2, 1, 1))
    assert (baseline.spearman, baseline.group_spearman) == (0, 0)
