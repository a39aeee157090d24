"""What `compare` returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Pair:
    """What a system and the first one made of the same input. `id` is what they were paired by."""

    id: str
    score: float
    first_score: float
    difference: float


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """An output with no score. `status` is `missing`, `unscorable` or `error`."""

    id: str
    status: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class System:
    """`documents` are those with a score, and `faults` counts the ones that have each kind of mark.

    From `difference` to `worse`, the fields are against the first system, and None for that one. With no
    `pairs`, the test is unpaired and there are no wins. `worse` is None where there is too little evidence.
    Intervals are of 95%.
    """

    name: str
    documents: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    difference: float | None = None
    p_value: float | None = None
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    pairs: int | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    worse: bool | None = None
    missing: int = 0
    unscorable: int = 0
    failed: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    summary: str | None = None
    differing: list[Pair] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    method: str
    signature: str


@dataclass(frozen=True, kw_only=True)
class AlignedSentence:
    """`change` is `same`, `edited`, `moved`, `added` or `removed`. `mark` is `fixed`, `new`, `remains` or None.

    `fault` and `note` are the later draft's, or the earlier one's for a mark that is fixed.
    """

    change: str
    mark: str | None
    fault: str | None
    note: str | None
    before_index: int | None
    after_index: int | None
    before_line: int | None
    after_line: int | None
    before_text: str | None
    after_text: str | None


@dataclass(frozen=True, kw_only=True)
class Revision:
    """Two drafts of one text. `sentences` follow the later one, with those removed where they stood."""

    before: str
    after: str
    before_score: float | None
    after_score: float | None
    difference: float | None
    before_verdict: str | None
    after_verdict: str | None
    fixed: int
    new: int
    remaining: int
    worse: bool | None
    summary: str
    sentences: list[AlignedSentence]
    method: str
    signature: str
