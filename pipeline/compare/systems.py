"""Comparing systems: each one's mean score, and a significance test against the first, which is the baseline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..evaluation.statistics import interval, resamples, sign_flip_test
from ..explain.page import render
from ..graph import Floats
from ..options import UNNAMED
from ..results import ScoreRow, prose_was_judged
from ..scoring.assessment import Assessment, Judged
from .results import LeftOut, Pair, System

_ALPHA = 0.05
# With fewer, no outcome is significant.
_MIN_PAIRS, _MIN_UNPAIRED = 6, 4
# A text's score varies in its last digits with the batch that it was in.
_TIE = 1e-5
# The share of the inputs that a system may lose, or do worse on, by chance.
_NEGLIGIBLE = 0.05 + _TIE
# A drop of this share of the baseline's mean is too large to pass for lack of significance.
_LARGE_DROP = 0.1
_MAX_DIFFERING = 5


class Output(NamedTuple):
    """One document of a system, without its graph. Outputs with the same `key` were made from the same input."""

    key: str | None
    row: ScoreRow
    sentences: Sequence[Judged] = ()

    @classmethod
    def of(cls, assessment: Assessment, key: str | None) -> "Output":
        row = assessment.row()
        # The score of a text that cannot be judged, such as one in German, is no evidence.
        if row.status == "ok" and not prose_was_judged(row.reason):
            row = replace(row, status="unscorable", score=None)
        return cls(key, row, tuple(assessment.sentences()))


class SystemOutputs:
    """Several samples for one input count as one, with their mean score."""

    def __init__(self, name: str, outputs: Sequence[Output]) -> None:
        self.name, self.outputs = name, outputs
        samples = defaultdict(list)
        for key, row, _ in outputs:
            if key is not None:
                samples[key].append(row.score)
        self.keys = set(samples)
        # Sorted, so that a file's order changes no interval.
        scored = {key: [score for score in samples[key] if score is not None] for key in sorted(samples)}
        self.scores = {key: fmean(scores) for key, scores in scored.items() if scores}
        self.coverage = {key: len(scores) / len(samples[key]) for key, scores in scored.items()}

    def typical(self, key: str) -> Output:
        """The sample whose score is nearest to the mean."""
        scored = (output for output in self.outputs if output.key == key and output.row.score is not None)
        return min(scored, key=lambda output: abs((output.row.score or 0) - self.scores[key]))


class _Test(NamedTuple):
    difference: float
    low: float | None
    high: float | None
    p_value: float
    enough_data: bool


def _bootstrap_means(values: Floats, seed: int = 0) -> Floats:
    return np.array([values[drawn].mean() for drawn in resamples(len(values), seed)])


def _mean_interval(values: Floats) -> tuple[float, float] | tuple[None, None]:
    return interval(_bootstrap_means(values)) if len(values) > 1 else (None, None)


def _paired_test(gaps: Floats) -> _Test:
    # Ties give the test nothing, but where nearly all are ties they show that little has changed.
    is_steady = len(gaps) >= _MIN_PAIRS and -np.sign(gaps).mean() <= _NEGLIGIBLE
    enough = np.count_nonzero(gaps) >= _MIN_PAIRS or is_steady
    low, high = _mean_interval(gaps)
    return _Test(float(gaps.mean()), low, high, sign_flip_test(gaps, 0), bool(enough))


def _unpaired_test(first: Floats, other: Floats) -> _Test:
    difference, fewer = float(other.mean() - first.mean()), min(len(first), len(other))
    if fewer < 2:
        return _Test(difference, None, None, 1.0, False)
    test = stats.permutation_test(
        (first, other),
        lambda x, y, axis: y.mean(axis) - x.mean(axis),
        n_resamples=2_000,
        batch=100,
        random_state=0,
    )
    low, high = interval(_bootstrap_means(other, 1) - _bootstrap_means(first))
    return _Test(difference, low, high, float(test.pvalue), fewer >= _MIN_UNPAIRED)


def _loses_coverage(first: SystemOutputs, other: SystemOutputs, *, paired: bool) -> bool:
    """Whether it has a score for clearly fewer inputs. A large drop counts even where no test could show it."""
    before = np.array(list(first.coverage.values()))
    after = np.array([other.coverage.get(key, 0) for key in (first if paired else other).coverage])
    drop = float(before.mean() - after.mean()) if len(before) and len(after) else 0.0
    if drop <= 0 or drop > _NEGLIGIBLE:
        return drop > 0
    return (_paired_test(after - before) if paired else _unpaired_test(before, after)).p_value < _ALPHA


def system_rows(systems: Sequence[SystemOutputs]) -> list[System]:
    """A system that shares no key with the first is taken to have had other inputs, and is tested unpaired."""
    first, all_rows = systems[0], [output.row for system in systems for output in system.outputs]
    example = next((row for row in all_rows if row.score is not None), all_rows[0])
    expected = {key for system in systems if system.keys & first.keys for key in system.keys}
    rows = [_describe(first, expected, example)]
    for other in systems[1:]:
        row = _describe(other, expected if other.keys & first.keys else set(), example)
        rows.append(_compare(row, first, other))
    return rows


def _describe(system: SystemOutputs, expected_keys: set[str], example: ScoreRow) -> System:
    """The fields that do not depend on the baseline. `example` gives the method and the signature."""
    left_out, faults, documents = [], Counter[str](), 0
    for _, row, sentences in system.outputs:
        if row.score is None:
            left_out.append(LeftOut(id=row.id, status=row.status, reason=row.reason or ""))
        else:
            documents += 1
            faults.update(sorted({sentence.fault or UNNAMED for sentence in sentences if sentence.weak}))
    reason = "Another system has it, and this one does not."
    for key in sorted(expected_keys - system.keys):
        left_out.append(LeftOut(id=key, status="missing", reason=reason))
    statuses, scores = Counter(output.status for output in left_out), np.array(list(system.scores.values()))
    low, high = _mean_interval(scores)
    return System(
        name=system.name,
        documents=documents,
        mean=float(scores.mean()) if len(scores) else None,
        low=low,
        high=high,
        missing=statuses["missing"],
        unscorable=statuses["unscorable"],
        failed=statuses["error"],
        faults=dict(faults.most_common()),
        left_out=left_out,
        method=example.method,
        signature=example.signature,
    )


def _compare(row: System, first: SystemOutputs, other: SystemOutputs) -> System:
    shared, pairs = len(first.keys & other.keys), []
    for key, before in first.scores.items():
        if (after := other.scores.get(key)) is not None:
            gap = 0.0 if abs(after - before) < _TIE else after - before
            pairs.append(Pair(id=key, score=after, first_score=before, difference=gap))
    widest = sorted(pairs, key=lambda pair: -abs(pair.difference))[:_MAX_DIFFERING]
    row = replace(row, pairs=len(pairs), differing=[pair for pair in widest if pair.difference])
    if shared:
        gaps = np.array([pair.difference for pair in pairs])
        row = replace(row, wins=int(sum(gaps > 0)), ties=int(sum(gaps == 0)), losses=int(sum(gaps < 0)))
        usable, test = len(pairs), _paired_test(gaps) if pairs else None
    else:
        samples = [np.array(list(system.scores.values())) for system in (first, other)]
        usable, test = len(first.scores), _unpaired_test(*samples) if first.scores and other.scores else None
    if 0 < 2 * shared < min(len(first.keys), len(other.keys)):
        caveat = f"they share only {shared} of their ids. Pair them with --pair-by or --id-column"
        return _decide(row, first, test, caveat, loses_coverage=False)
    inputs = len(first.keys)
    caveat = f"only {usable} of its {inputs} inputs could be used" if 2 * usable < inputs else ""
    return _decide(row, first, test, caveat, loses_coverage=_loses_coverage(first, other, paired=shared > 0))


def _decide(
    row: System, first: SystemOutputs, test: _Test | None, caveat: str, *, loses_coverage: bool
) -> System:
    """`worse` is False only on evidence, and None where there is too little to tell, or a `caveat` about it."""
    lost = " It has no score for clearly more of the inputs, which counts as worse." if loses_coverage else ""
    if test is None:
        summary = f"{row.name} and {first.name} have no scores to compare.{lost}"
        return replace(row, worse=loses_coverage or None, summary=summary)
    difference, low, high, p_value, enough_data = test
    significant = p_value < _ALPHA
    p = "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"
    evidence = f"{difference:+.3f}, p {p}{'' if row.pairs else ', unpaired'}"
    worse: bool | None = difference < 0 and (significant or not enough_data)
    if caveat and not (worse and significant):
        worse, finding = None, f"cannot be compared with {first.name}: {caveat}"
    elif significant:
        finding = f"is {'less' if difference < 0 else 'more'} coherent than {first.name} ({evidence})"
    elif not enough_data and (difference or not row.pairs):
        side = "lower" if difference < 0 else "higher"
        finding = f"scores {side} than {first.name} ({difference:+.3f}), on too few documents to test"
        # However few the inputs, a system that lost on none of them is no worse on them.
        worse = worse or (False if row.losses == 0 else None)
    elif difference < -_LARGE_DROP * abs(fmean(first.scores.values())):
        worse = None
        finding = f"scores much lower than {first.name}, but more documents must show it ({evidence})"
    else:
        finding = f"does not differ clearly from {first.name} ({evidence})"
    row = replace(row, difference=difference, difference_low=low, difference_high=high, p_value=p_value)
    return replace(row, worse=loses_coverage or worse, summary=f"{row.name} {finding}.{lost}")


def fault_shares(rows: Sequence[System]) -> dict[str, list[str]]:
    """For each fault, commonest first, the share of each system's documents that have it, as it is shown."""
    totals = sum((Counter(row.faults) for row in rows), Counter[str]())
    return {
        fault: [f"{row.faults.get(fault, 0) / row.documents:.0%}" if row.documents else "-" for row in rows]
        for fault, _ in totals.most_common()
    }


def systems_page(rows: Sequence[System], systems: Sequence[SystemOutputs]) -> str:
    ends = [end for row in rows for end in (row.low, row.mean, row.high) if end is not None] or [0.0]
    margin = (max(ends) - min(ends)) / 12 or 0.1
    low, high = min(ends) - margin, max(ends) + margin
    return render(
        "compare/assets/systems.html",
        rows=rows,
        systems=systems,
        faults=fault_shares(rows),
        x=lambda score: f"{100 * (score - low) / (high - low):.2f}%",
        unnamed=UNNAMED,
    )
