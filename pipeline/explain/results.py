"""What `explain` and `reorder` return. Fields count sentences from 0, and notes from 1."""

from dataclasses import InitVar, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A fact that links `phrase` to `earlier_phrase`, which was last seen in sentence `earlier`.

    An exported graph keeps only the two entities, so there `predicate` and `source` are None.
    """

    earlier: int
    earlier_phrase: str
    phrase: str
    subject: str
    predicate: str | None
    object: str
    source: str | None


@dataclass(frozen=True, kw_only=True)
class ExplainedSentence:
    """`entities` gives, for each noun seen before, the nearest earlier sentence that has it.

    `better_index` is the index that a weak sentence would have where it fits clearly better. `fault` names
    what is wrong with a weak one, where the model can, and `related` is the index of the sentence that it repeats
    or contradicts. Its place in the file counts from 1, and ends before `end_column`.
    """

    id: str
    index: int
    text: str
    start: int
    end: int
    strength: float | None
    weak: bool
    entities: dict[str, int]
    facts: list[Evidence]
    better_index: int | None
    note: str | None
    fault: str | None = None
    paragraph: int = 0
    path: str | None = None
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    page: int | None = None
    related: int | None = None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The fields that a `ScoreRow` also has mean the same. The order beat `beaten` of `shuffles` shuffles."""

    id: str
    status: str
    score: float | None = None
    weakest: int | None = None
    shuffles: int | None = None
    beaten: int | None = None
    summary: str | None = None
    sentences: list[ExplainedSentence] = field(default_factory=list)
    method: str
    reason: str | None = None
    signature: str
    verdict: str | None = None
    # Not a field, so that tables and `asdict` leave it out.
    _page_data: InitVar[dict[str, Any] | None] = None

    def __post_init__(self, _page_data: dict[str, Any] | None) -> None:
        vars(self)["_page_data"] = _page_data

    def _repr_html_(self) -> str:
        from .page import notebook_frame

        return notebook_frame(self)


@dataclass(frozen=True, kw_only=True)
class Reordering:
    """`order` lists the given sentences' indices in the best order found, and `sentences` them as written.

    `paragraphs` gives the paragraph of each, and `text` is the whole document in that order, markup and all.
    It is None for a format that cannot be written back.
    """

    id: str
    status: str
    before: float | None = None
    after: float | None = None
    order: list[int] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    method: str
    reason: str | None = None
    signature: str
    paragraphs: list[int] = field(default_factory=list)
    text: str | None = None
