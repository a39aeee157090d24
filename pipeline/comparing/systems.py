"""From each system's outputs to its row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..options import UNNAMED
from . import significance
from .outputs import Outputs
from .results import LeftOut, Pair, System
from .significance import LEVEL, Contrast

_MOST_DIFFERING = 5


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


def _judged(row: System, first: str, contrast: Contrast | None, *, loses_outputs: bool) -> System:
    """Giving nothing to score must not be a way to pass, and nor must a sample too small for the test."""
    lost = " It has no score for clearly more of the inputs, which counts as worse." * loses_outputs
    if contrast is None:
        summary = f"{row.name} and {first} have no scores to compare.{lost}"
        return replace(row, worse=loses_outputs or None, summary=summary)
    difference, low, high, p_value, enough = contrast
    clear, side = p_value < LEVEL, "lower" if difference < 0 else "higher"
    evidence = f"{difference:+.3f}, p {'' if p_value < 0.001 else '= '}{shown_p(p_value).replace('<', '< ')}"
    evidence += "" if row.pairs else ", unpaired"
    if clear:
        summary = f"{row.name} is {'less' if difference < 0 else 'more'} coherent than {first} ({evidence})."
    elif enough or not difference:
        summary = f"{row.name} does not differ clearly from {first} ({evidence})."
    else:
        summary = (
            f"{row.name} scores {side} than {first} ({difference:+.3f}), on too few documents for a test."
        )
    return replace(
        row,
        difference=difference,
        difference_low=low,
        difference_high=high,
        p_value=p_value,
        worse=loses_outputs or (difference < 0 and (clear or not enough)),
        summary=summary + lost,
    )


def _paired(row: System, first: Outputs, other: Outputs) -> System:
    keys = [key for key in first.scores if key in other.scores]
    loses = significance.lost_more_pairs(len(first.scores) - len(keys), len(other.scores) - len(keys))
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
    return _judged(row, first.name, significance.paired(gaps) if keys else None, loses_outputs=loses)


def _unpaired(row: System, first: Outputs, other: Outputs) -> System:
    scores = [np.array(list(side.scores.values())) for side in (first, other)]
    counts = [(len(side.scores), len(side.keys) - len(side.scores)) for side in (first, other)]
    contrast = significance.unpaired(*scores) if first.scores and other.scores else None
    loses = significance.lost_a_larger_share(*counts)
    return _judged(replace(row, pairs=0), first.name, contrast, loses_outputs=loses)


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
