"""What a layout makes of one line, and the running count of those outcomes."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from .model import Alias, Fact, LoaderError, Report

# Reasons for skipping a row, as the report gives them.
BAD = "bad row"
BLANK_NODE = "blank node"
FILTERED = "filtered"
LABEL_PART = "part of a label"
LANGUAGE = "other language"
LITERAL = "literal"
META = "meta fact"
RAW = "page link or infobox"
SAME_NAME = "label same as name"
SCHEMA = "schema"
WEB_LINK = "web link"

_EXAMPLES = 5
_ENOUGH_TO_JUDGE = 1000


class BadRow(Exception):
    """One row is unreadable. `lines_back` is set when it began on an earlier line."""

    def __init__(self, cause: str, lines_back: int = 0) -> None:
        super().__init__(cause)
        self.lines_back = lines_back


# A string is a reason to skip; None is a line that is no row, such as a comment or a header.
Outcome: TypeAlias = "Fact | Alias | str | BadRow | list[Outcome] | None"


class RowReader:
    """Reads the lines of one file, in order."""

    def row(self, line: str) -> Outcome:
        raise NotImplementedError

    def end(self) -> Outcome:
        """Whatever is still held back when the file ends."""
        return None


class Tally:
    """Runs a layout over one file, counts into the report, and refuses the file if it is mostly bad."""

    def __init__(self, name: str, kb_format: str, report: Report) -> None:
        self._name = name
        self._format = kb_format
        self._report = report
        self._rows = 0
        self._bad = 0
        self._first_bad = ""

    def lines(self, layout: RowReader, blocks: Iterable[list[str]]) -> Iterator[list[Fact | Alias]]:
        row = layout.row
        number = 0
        for block in blocks:
            items: list[Fact | Alias] = []
            first = number + 1
            for number, line in enumerate(block, first):
                try:
                    outcome = row(line)
                except BadRow as error:
                    outcome = error
                if type(outcome) is Fact:
                    items.append(outcome)
                elif outcome is not None:
                    self._add(outcome, items, number, line)
            yield self._counted(items, final=False)
        yield self.last(layout.end(), number + 1)

    def last(self, outcome: Outcome, number: int = 0) -> list[Fact | Alias]:
        items: list[Fact | Alias] = []
        self._add(outcome, items, number, "")
        return self._counted(items, final=True)

    def _add(self, outcome: Outcome, items: list[Fact | Alias], number: int, line: str) -> None:
        if isinstance(outcome, str):
            self._skip(outcome)
        elif isinstance(outcome, tuple):
            items.append(outcome)
        elif isinstance(outcome, list):
            for part in outcome:
                self._add(part, items, number, line)
        elif outcome is not None:
            self._add_bad(outcome, number, line)

    def _skip(self, reason: str) -> None:
        self._rows += 1
        self._report.rows += 1
        self._report.skipped[reason] += 1

    def _add_bad(self, error: BadRow, number: int, line: str) -> None:
        self._skip(BAD)
        self._bad += 1
        if self._bad > _EXAMPLES:
            return
        place = f"line {number - error.lines_back}" if number else "a statement"
        excerpt = f": {line[:80]!r}" if line and not error.lines_back else ""
        example = f"{place}: {error}{excerpt}"
        self._first_bad = self._first_bad or example
        if len(self._report.examples) < _EXAMPLES:
            self._report.examples.append(f"{self._name}, {example}")

    def _counted(self, items: list[Fact | Alias], *, final: bool) -> list[Fact | Alias]:
        self._rows += len(items)
        self._report.rows += len(items)
        if 2 * self._bad > self._rows and (final or self._rows >= _ENOUGH_TO_JUDGE):
            raise LoaderError(
                f"{self._name}: {self._bad} of {self._rows} rows read are bad as {self._format} "
                f"(first, {self._first_bad}). Mend it, or give its layout with --kb-format or --columns."
            )
        return items
