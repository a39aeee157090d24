"""What is kept of each system's assessments."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from ..scoring.assessment import Assessment, Judged


@dataclass(frozen=True)
class Output:
    """An assessment without its graph. Outputs with one `key` were made from the same input."""

    id: str
    key: str | None
    status: str
    score: float | None
    reason: str | None
    sentences: tuple[Judged, ...]
    method: str
    signature: str

    @classmethod
    def of(cls, assessment: Assessment, key: str | None) -> "Output":
        row, sentences = assessment.row(), tuple(assessment.sentences())
        # The score of a text that cannot be judged, as one in German, is no evidence.
        if row.status == "ok" and row.reason:
            row = replace(row, status="unscorable", score=None)
        return cls(row.id, key, row.status, row.score, row.reason, sentences, row.method, row.signature)


@dataclass(frozen=True)
class Outputs:
    """All that one system made."""

    name: str
    members: Sequence[Output]

    @cached_property
    def keys(self) -> set[str]:
        return {output.key for output in self.members if output.key is not None}

    @cached_property
    def scores(self) -> dict[str, float]:
        """By key, sorted so that a file's order changes no interval. Samples from one input count as one."""
        samples = defaultdict(list)
        for output in self.members:
            if output.key is not None and output.score is not None:
                samples[output.key].append(output.score)
        return {key: fmean(samples[key]) for key in sorted(samples)}

    @cached_property
    def scored_shares(self) -> dict[str, float]:
        """By key, the share of its samples that have a score."""
        samples = defaultdict(list)
        for output in self.members:
            if output.key is not None:
                samples[output.key].append(output.score is not None)
        return {key: fmean(samples[key]) for key in sorted(samples)}
