"""From each system's outputs to its row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ..options import UNNAMED
from . import significance
from .outputs import Outputs
from .results import LeftOut, Pair, System
from .significance import LEVEL, Contrast

_MOST_DIFFERING = 5
# A fall of this share of the first system's mean is too large to pass for lack of significance.
_LARGE_FALL = 0.1


def shown_p(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _described(system: Outputs, expected: set[str], blank: System) -> System:
    scored = [output for output in system.members if output.score is not None]
    left_out = [
        LeftOut(id=o.id, status=o.status, reason=o.reason or "") for o in system.members if o.score is None
    ]
    left_out += [
        LeftOut(id=key, status="missing", reason="Another system has it, and this one does not.")
        for key in sorted(expected - system.keys)
    ]
    statuses = Counter(output.status for output in left_out)
    kinds = (sorted({s.fault or UNNAMED for s in output.sentences if s.weak}) for output in scored)
    scores = np.array(list(system.scores.values()))
    low, high = significance.mean_interval(scores)
    return replace(
        blank,
        name=system.name,
        documents=len(scored),
        mean=float(scores.mean()) if len(scores) else None,
        low=low,
        high=high,
        missing=statuses["missing"],
        unscorable=statuses["unscorable"],
        failed=statuses["error"],
        faults=dict(Counter(kind for found in kinds for kind in found).most_common()),
        left_out=left_out,
    )


def _judged(
    row: System, first: Outputs, contrast: Contrast | None, *, loses: bool, doubt: str = ""
) -> System:
    """`worse` is False only on evidence, and None where there is too little to tell, or a `doubt` about it."""
    lost = " It has no score for clearly more of the inputs, which counts as worse." * loses
    if contrast is None:
        summary = f"{row.name} and {first.name} have no scores to compare.{lost}"
        return replace(row, worse=loses or None, summary=summary)
    difference, low, high, p_value, enough = contrast
    clear, side = p_value < LEVEL, "lower" if difference < 0 else "higher"
    evidence = f"{difference:+.3f}, p {'' if p_value < 0.001 else '= '}{shown_p(p_value).replace('<', '< ')}"
    evidence += "" if row.pairs else ", unpaired"
    worse: bool | None = difference < 0 and (clear or not enough)
    if doubt and not (worse and clear):
        worse, summary = None, f"{row.name} cannot be compared with {first.name}: {doubt}."
    elif clear:
        summary = (
            f"{row.name} is {'less' if difference < 0 else 'more'} coherent than {first.name} ({evidence})."
        )
    elif not enough and (difference or not row.pairs):
        summary = (
            f"{row.name} scores {side} than {first.name} ({difference:+.3f}), on too few documents to test."
        )
        # However few the inputs, a system that lost on none of them is no worse on them.
        worse = worse or (False if row.losses == 0 else None)
    elif difference < -_LARGE_FALL * abs(fmean(first.scores.values())):
        worse = None
        summary = (
            f"{row.name} scores much lower than {first.name}, but more documents must show it ({evidence})."
        )
    else:
        summary = f"{row.name} does not differ clearly from {first.name} ({evidence})."
    return replace(
        row,
        difference=difference,
        difference_low=low,
        difference_high=high,
        p_value=p_value,
        worse=loses or worse,
        summary=summary + lost,
    )


def _doubt(scored: int, first: Outputs) -> str:
    return f"only {scored} of its {len(first.keys)} inputs could be used" * (2 * scored < len(first.keys))


def _paired(row: System, first: Outputs, other: Outputs) -> System:
    keys = [key for key in first.scores if key in other.scores]
    shares = (
        np.array([side.scored_shares.get(key, 0) for key in first.scored_shares]) for side in (first, other)
    )
    loses, doubt = significance.loses_outputs(*shares, are_paired=True), _doubt(len(keys), first)
    if 2 * (shared := len(first.keys & other.keys)) < min(len(first.keys), len(other.keys)):
        loses, doubt = (
            False,
            f"they share only {shared} of their ids. Pair them with --pair-by or --id-column",
        )
    gaps = significance.differences(
        *(np.array([side.scores[key] for key in keys]) for side in (first, other))
    )
    row = replace(
        row,
        pairs=len(keys),
        wins=int((gaps > 0).sum()),
        ties=int((gaps == 0).sum()),
        losses=int((gaps < 0).sum()),
        differing=[
            Pair(
                id=keys[i],
                score=other.scores[keys[i]],
                first_score=first.scores[keys[i]],
                difference=float(gaps[i]),
            )
            for i in np.argsort(-abs(gaps), kind="stable")[:_MOST_DIFFERING]
            if gaps[i]
        ],
    )
    return _judged(row, first, significance.paired(gaps) if keys else None, loses=loses, doubt=doubt)


def _unpaired(row: System, first: Outputs, other: Outputs) -> System:
    scores = [np.array(list(side.scores.values())) for side in (first, other)]
    shares = (np.array(list(side.scored_shares.values())) for side in (first, other))
    contrast = significance.unpaired(*scores) if first.scores and other.scores else None
    loses = significance.loses_outputs(*shares, are_paired=False)
    return _judged(
        replace(row, pairs=0), first, contrast, loses=loses, doubt=_doubt(len(first.scores), first)
    )


def compared(systems: Sequence[Outputs]) -> list[System]:
    """A row for each. One that shares no key with the first is taken to have had other inputs."""
    first, outputs = systems[0], [output for system in systems for output in system.members]
    signed = next((output for output in outputs if output.score is not None), outputs[0])
    blank = System(name="", documents=0, method=signed.method, signature=signed.signature)
    expected = {key for system in systems if system.keys & first.keys for key in system.keys}
    return [
        _described(first, expected, blank),
        *(
            _paired(_described(other, expected, blank), first, other)
            if other.keys & first.keys
            else _unpaired(_described(other, set(), blank), first, other)
            for other in systems[1:]
        ),
    ]


def fault_shares(rows: Sequence[System]) -> dict[str, list[str]]:
    """For each kind that any system has, commonest first, the share of each one's documents, as it is shown."""
    totals = sum((Counter(row.faults) for row in rows), Counter[str]())
    return {
        kind: [f"{row.faults.get(kind, 0) / row.documents:.0%}" if row.documents else "-" for row in rows]
        for kind, _ in totals.most_common()
    }
