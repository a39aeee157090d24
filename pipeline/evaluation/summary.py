"""From the documents' trials to a row for each method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..models.orders import compare
from ..results import Accuracy, Correlation
from . import statistics
from .trials import Outcome, Trial

BASELINE = "sentence-count"
_LENGTHS = ((2, 5), (6, 10), (11, 15), (16, 20), (21, 30), (31, 40), (41, None))


@dataclass(frozen=True)
class Contest:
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


def paired(better: Trial, worse: Trial, methods: int) -> Trial:
    """A rated pair as one trial, with the baseline last. A method that cannot score a side has tied."""
    signs = (
        compare(np.array(better.scores), np.array(worse.scores))
        if better.scores and worse.scores
        else [0] * methods
    )
    outcomes = [Outcome.of(np.array(sign)) for sign in (*signs, np.sign(better.sentences - worse.sentences))]
    return replace(better, outcomes=outcomes, sentences=max(better.sentences, worse.sentences))


def strata(trials: Sequence[Trial], by_length: bool) -> Iterator[tuple[str, Sequence[Trial]]]:
    yield "all", trials
    for fewest, most in _LENGTHS if by_length else ():
        if some := [trial for trial in trials if fewest <= trial.sentences <= (most or trial.sentences)]:
            yield f"{fewest}-{most}" if most else f"{fewest}+", some


def accuracies(trials: Sequence[Trial], length: str, contest: Contest) -> Iterator[Accuracy]:
    counts = np.array([trial.outcomes for trial in trials])  # [documents, methods, outcomes]
    wins, comparisons = counts[:, :, 0], counts[:, 0].sum(1)
    draws = statistics.resamples(len(trials), contest.seed)
    estimates = np.array([100 * wins[draw].sum(0) / comparisons[draw].sum() for draw in draws])
    for number, (won, tied, lost) in enumerate(counts.sum(0).tolist()):
        low, high = statistics.interval(estimates[:, number])
        yield Accuracy(
            accuracy=100 * won / (won + tied + lost),
            low=low,
            high=high,
            wins=won,
            ties=tied,
            losses=lost,
            p_value=statistics.sign_flip_test(wins[:, number] - wins[:, 0], contest.seed) if number else None,
            **contest.labels(number, length, len(trials)),
        )


def correlations(trials: Sequence[Trial], length: str, contest: Contest) -> Iterator[Correlation]:
    ratings = np.array([trial.rating for trial in trials])
    members = defaultdict(list)
    for i, trial in enumerate(trials):
        members[trial.group].append(i)
    groups = [indices for name, indices in members.items() if name is not None and np.ptp(ratings[indices])]
    first = None
    for number, scores in enumerate(np.array([[*trial.scores, trial.sentences] for trial in trials]).T):
        within = np.array([statistics.spearman(scores[group], ratings[group]) for group in groups])
        draws = statistics.resamples(len(groups) or len(trials), contest.seed)
        estimates = np.array(
            [
                within[draw].mean() if groups else statistics.spearman(scores[draw], ratings[draw])
                for draw in draws
            ]
        )
        first = estimates if first is None else first
        low, high = statistics.interval(estimates)
        taus = [statistics.kendall(scores[group], ratings[group]) for group in groups]
        yield Correlation(
            spearman=statistics.spearman(scores, ratings),
            kendall=statistics.kendall(scores, ratings),
            group_spearman=float(within.mean()) if groups else None,
            group_kendall=float(np.mean(taus)) if groups else None,
            low=low,
            high=high,
            p_value=statistics.bootstrap_test(estimates - first) if number else None,
            **contest.labels(number, length, len(trials)),
        )
