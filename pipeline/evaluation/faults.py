"""The faults task: corrupt sound passages, and count the faults found, the faults named and the false marks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ..graph import Break, Document
from ..models.base import Score, seeded_rng
from ..models.verdicts import FAULTS
from ..results import Detection
from ..training.corruptions import Example, corrupt

NONE, ALL = "none", "all"
# With an inserted sentence, a passage has at most 12.
_LONGEST, _SHORTEST = 11, 4
_DONORS = 20


@dataclass(frozen=True)
class Case:
    """`opens` says that the passage begins its document."""

    fault: str
    example: Example
    opens: bool

    @property
    def corrupted(self) -> set[int]:
        return {i for i, line in enumerate(self.example.lines) if line.fault or not line.weight}


class Outcome(NamedTuple):
    fault: str
    value: float
    found: bool
    named: bool
    false_marks: bool
    verdict: str | None


def passages(document: Document) -> Iterator[tuple[Example, bool]]:
    """The document in spans that end with a paragraph where they can, and whether each is the first."""
    layout, start = document.layout(), 0
    while len(layout) - start >= _SHORTEST:
        end = min(start + _LONGEST, len(layout))
        if end < len(layout):
            end = max((i for i in range(start + _SHORTEST, end + 1) if layout[i] != Break.NONE), default=end)
        yield Example.of(document, start, end), start == 0
        start = end


def cases(documents: Sequence[Document], seed: int, faults: Sequence[str] = FAULTS) -> Iterator[Case]:
    """Each passage as it is, and with each fault that it has a place for. Strays come from the other documents."""
    for document in documents:
        rng = seeded_rng(seed, document.id)
        donors = rng.sample(documents, min(len(documents), _DONORS))
        foreign = [sentence for donor in donors if donor is not document for sentence in donor.sentences]
        for example, opens in passages(document):
            yield Case(NONE, example, opens)
            for fault in faults:
                if corrupt(copy := example.copy(), fault, foreign, rng):
                    yield Case(fault, copy, opens)


def outcome(case: Case, score: Score) -> Outcome:
    # A passage cut from the middle of a text does start in mid-story, so that mark is neither right nor wrong.
    marks = [mark for mark in score.marks if case.opens or mark.index or 0 in case.corrupted]
    right = [mark for mark in marks if mark.index in case.corrupted]
    named = bool(right) and right[0].fault == case.fault
    return Outcome(case.fault, score.value, bool(right), named, len(marks) > len(right[:1]), score.verdict)


def _percent(flags: Sequence[bool]) -> float | None:
    return 100 * float(np.mean(flags)) if flags else None


def _auc(sound: Sequence[Outcome], faulty: Sequence[Outcome]) -> float:
    """How often a sound passage scores above a faulty one, with ties as half."""
    wins = stats.mannwhitneyu([tried.value for tried in sound], [tried.value for tried in faulty]).statistic
    return float(wins / len(sound) / len(faulty))


def detections(outcomes: Sequence[Outcome], **labels: Any) -> Iterator[Detection]:
    groups = {name: [tried for tried in outcomes if tried.fault == name] for name in (NONE, *FAULTS)}
    groups[ALL] = [tried for tried in outcomes if tried.fault != NONE]
    for name, some in groups.items():
        if not some:
            continue
        faulty = some if name != NONE else []
        yield Detection(
            fault=name,
            passages=len(some),
            found=_percent([tried.found for tried in faulty]),
            alone=_percent([tried.found and not tried.false_marks for tried in faulty]),
            named=_percent([tried.named for tried in faulty if tried.found]),
            false_marks=_percent([tried.false_marks for tried in some]),
            auc=_auc(groups[NONE], faulty) if faulty else None,
            sound=_percent([tried.verdict == "sound" for tried in some if tried.verdict]),
            broken=_percent([tried.verdict == "broken" for tried in some if tried.verdict]),
            **labels,
        )
