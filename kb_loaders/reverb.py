"""ReVerb: the releases, the extractor's own output, and CESI's JSON lines."""

import json
import re
from typing import NamedTuple

from .cells import CellReader, Dialect
from .filters import Filters
from .limits import NAME_LENGTH
from .model import Fact
from .names import clean
from .rows import FILTERED, BadRow, Outcome, RowReader


class Positions(NamedTuple):
    """Where a layout keeps things. The relation and second argument follow `subject`."""

    subject: int
    confidence: int
    sentence_count: int | None
    # The sentence count of a row when no column gives one.
    sentences: int


RELEASE = Positions(subject=1, confidence=8, sentence_count=7, sentences=0)
RELEASE_WITHOUT_COUNTS = Positions(subject=1, confidence=7, sentence_count=None, sentences=0)
TOOL_OUTPUT = Positions(subject=2, confidence=11, sentence_count=None, sentences=1)

# What a spreadsheet adds to a whole number: thousands separators and zero decimals.
_COUNT_FORMATTING = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))|[.,]00?$")


def sentence_count(cell: str) -> int:
    digits = cell.strip()
    if not (digits.isdecimal() and len(digits) <= 9):
        digits = _COUNT_FORMATTING.sub("", digits)
        if not (digits.isdecimal() and len(digits) <= 9):
            raise BadRow("the sentence count is not a whole number below a billion")
    return int(digits)


class Reverb(CellReader):
    def __init__(self, dialect: Dialect, filters: Filters, positions: Positions) -> None:
        super().__init__(dialect)
        self._filters = filters
        self._filtering = filters.by_predicate or bool(filters.min_confidence)
        self._subject, self._confidence, self._count, self._sentences = positions

    def cells(self, cells: list[str]) -> Outcome:
        if len(cells) <= self._confidence:
            raise BadRow(f"expected at least {self._confidence + 1} columns, found {len(cells)}")
        at = self._subject
        subject, predicate, value = cells[at : at + 3]
        # One look at all three costs half of cleaning each. An empty or padded one shows as two spaces.
        joined = f" {subject} {predicate} {value} "
        if "  " in joined or len(joined) > NAME_LENGTH or not (joined.isascii() and joined.isprintable()):
            subject, predicate, value = clean(subject), clean(predicate), clean(value)
        sentences = self._sentences if self._count is None else sentence_count(cells[self._count])
        if self._filtering and not (
            self._filters.keeps_predicate(predicate)
            and self._filters.keeps_confidence(cells[self._confidence])
        ):
            return FILTERED
        # A NamedTuple's own constructor is written in Python, and costs a tenth of the row.
        return tuple.__new__(Fact, (subject, predicate, value, sentences))


class Cesi(RowReader):
    def __init__(self, filters: Filters) -> None:
        self._filters = filters

    def row(self, line: str) -> Outcome:
        line = line.lstrip("\ufeff").strip()
        if not line:
            return None
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            raise BadRow("not valid JSON") from None
        match record:
            case {"triple": [str(subject), str(predicate), str(value)]}:
                fact = Fact(clean(subject), clean(predicate), clean(value), 1)
                return fact if self._filters.keeps_predicate(fact.predicate) else FILTERED
        raise BadRow('no "triple" of three strings')
