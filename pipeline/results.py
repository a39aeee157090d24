"""What the API returns. A list of any of these makes a table: `pandas.DataFrame(rows)`."""

from dataclasses import dataclass, field
from pathlib import Path

# These come after the kept fields in the command's rows, and a kept field may take the place of one.
LATER_FIELDS = ("verdict", "weak_sentences", "unjudged_sentences", "unjudged_blocks")
MOSTLY_SKIPPED = "No verdict: most of its words are in tables or code blocks, and only the rest was judged."


def prose_was_judged(reason: str | None) -> bool:
    """Whether the score and the marks of a document with this `reason` hold for its prose."""
    return reason in (None, MOSTLY_SKIPPED)


@dataclass(frozen=True, kw_only=True)
class ScoreRow:
    """`status` is `ok`, `unscorable` or `error`; for the last two, `score` is None and `reason` says why.

    `verdict` is `sound`, `uneven` or `broken`. It is None where the method has none, or `reason` says why not.
    """

    id: str
    status: str
    score: float | None = None
    sentences: int | None = None
    entity_edges: int | None = None
    knowledge_edges: int | None = None
    weakest: int | None = None
    method: str
    reason: str | None = None
    signature: str
    kept: dict[str, object] = field(default_factory=dict)
    verdict: str | None = None
    weak_sentences: int | None = None
    unjudged_sentences: int | None = None
    unjudged_blocks: int | None = None


@dataclass(frozen=True, kw_only=True)
class LoadedFile:
    """`facts` and `aliases` are the distinct ones in the file; `new` are those that the source lacked."""

    file: str
    source: str
    format: str
    facts: int
    aliases: int
    new: int
    skipped: int
    reasons: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Source:
    source: str
    facts: int
    aliases: int


@dataclass(frozen=True, kw_only=True)
class Match:
    """An entity that a phrase may name, and how many facts it has, by their counts."""

    phrase: str
    entity: str
    facts: int


@dataclass(frozen=True, kw_only=True)
class Fact:
    subject: str
    predicate: str
    object: str
    source: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """`facts` and `relatedness` are between two phrases, so with one they are empty and None."""

    matches: list[Match]
    facts: list[Fact]
    relatedness: float | None


@dataclass(frozen=True, kw_only=True)
class Corpus:
    corpus: str
    documents: int
    sentences: int


@dataclass(frozen=True, kw_only=True)
class Extracted:
    file: str
    documents: int
    failed: int
    facts: int


@dataclass(frozen=True, kw_only=True)
class Exported:
    """`stale` counts the stored graphs that are out of date."""

    file: str
    documents: int
    failed: int
    stale: int = 0


@dataclass(frozen=True, kw_only=True)
class Trained:
    """`epoch` counts from 1 and is the one that was kept; the grid has none.

    `before` and `after` are on the held-out part, by `measure`. Only a model that was adapted has a `before`.
    """

    model: str
    method: str
    examples: int
    failed: int
    epoch: int | None
    dev_accuracy: float
    measure: str = "accuracy"
    before: float | None = None
    after: float | None = None


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """In percent, with ties counted as wrong. `p_value` is of a paired test against the first method."""

    method: str
    length: str
    documents: int
    accuracy: float
    low: float
    high: float
    wins: int
    ties: int
    losses: int
    p_value: float | None
    skipped: int
    failed: int
    signature: str | None


@dataclass(frozen=True, kw_only=True)
class Correlation:
    """`low`, `high` and `p_value` are of `group_spearman` where there are groups, and else of `spearman`."""

    method: str
    length: str
    documents: int
    spearman: float
    kendall: float
    group_spearman: float | None
    group_kendall: float | None
    low: float
    high: float
    p_value: float | None
    skipped: int
    failed: int
    signature: str | None


@dataclass(frozen=True, kw_only=True)
class Detection:
    """In percent of the passages with this fault planted, or with `none`, or of `all` that have one.

    `alone` have that mark and no other, `named` is of those `found`, and `sound` and `broken` are verdicts.
    `auc`, from 0 to 1, is how well the score tells them from the sound passages.
    """

    method: str
    fault: str
    passages: int
    found: float | None
    alone: float | None
    named: float | None
    false_marks: float | None
    auc: float | None
    sound: float | None
    broken: float | None
    failed: int
    signature: str


@dataclass(frozen=True)
class ServerStatus:
    """The state of the server. `password_file`, `home` and `version` are known only for the managed one."""

    running: bool
    managed: bool
    uri: str | None
    username: str
    password_file: Path | None
    database: str
    home: Path | None
    version: str | None
