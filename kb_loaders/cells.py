"""Splits lines into cells, and works out from a sample how to."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .delimiters import find_delimiter
from .rows import BadRow, Outcome, RowReader

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTED_CELL = re.compile(rf"(?<![^\t\n]) *+({_QUOTED.pattern}) *+(?![^\t\n])")
_LINES_IN_A_CELL = 20


@dataclass(frozen=True)
class Dialect:
    delimiter: str = "\t"
    # Published tab-separated files use the quote as data; spreadsheets use it for quoting.
    quoted: bool = False

    def split(self, line: str) -> list[str]:
        if not self.quoted or '"' not in line:
            return line.split(self.delimiter)
        if self.delimiter == "\t" and '"' in _QUOTED_CELL.sub("", line):
            return line.split("\t")  # such as "Tides"_(album), which no spreadsheet writes
        try:
            return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            raise BadRow("a cell is too long, or its quotes are broken") from None

    def leaves_open(self, line: str) -> bool:
        """Whether the line ends inside a quoted cell."""
        if not self.quoted or line.count('"') % 2 == 0:
            return False
        try:
            reader = csv.reader([line, ""], delimiter=self.delimiter, skipinitialspace=True)
            next(reader)
        except csv.Error:
            return False
        return reader.line_num > 1


def unquoted(cell: str) -> str:
    text = cell.strip()
    return text[1:-1].replace('""', '"') if _QUOTED.fullmatch(text) else cell


def sample_rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    """The lines that hold anything, as stripped cells without the empty ones at the end."""
    rows = []
    for line in lines:
        try:
            cells = [cell.strip() for cell in dialect.split(line)]
        except BadRow:
            continue
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _is_remark(cells):
            rows.append(cells)
    return rows


def _is_remark(cells: list[str]) -> bool:
    """A comment or a spreadsheet's `sep=` line. With three cells filled, `#` is data."""
    filled = [cell for cell in cells if cell.strip()]
    return not filled or (len(filled) < 3 and (filled[0][0] == "#" or filled[0].strip('" ') == "sep="))


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) >= 3)
    return widths.most_common(1)[0][0] if widths else 0


def find_dialect(lines: list[str], header: Callable[[list[list[str]]], object]) -> Dialect:
    delimiter = find_delimiter(lines, lambda rows: (bool(header(rows)), usual_width(rows)))
    return Dialect(delimiter, delimiter != "\t" or _spreadsheet_quotes(lines))


def _spreadsheet_quotes(lines: list[str]) -> bool:
    sample = "\n".join(lines)
    if '"' in _QUOTED_CELL.sub("", sample):
        return False
    cells = _QUOTED_CELL.findall(sample)
    if any(line.startswith("<") or "\t<" in line for line in lines):
        # Among YAGO's terms, a plain "string" is a literal.
        return any(cell.startswith(('"""', '"<')) for cell in cells)
    # ReVerb's tokenised quotation marks have a space inside them.
    return any(not cell[1].isspace() for cell in cells)


class CellReader(RowReader):
    """A layout whose rows are cells. Subclasses give `cells`."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._raw = dialect == Dialect()
        self._held: list[str] = []

    def cells(self, cells: list[str]) -> Outcome:
        raise NotImplementedError

    def row(self, line: str) -> Outcome:
        if self._raw:
            # `_whole` written out, to save a call on every row of a release.
            cells = line.split("\t")
            try:
                return self.cells(cells)
            except BadRow as error:
                return None if _is_remark(cells) else error
        if self._held:
            return self._continued(line)
        if '"' in line and self._dialect.leaves_open(line):
            self._held = [line]
            return None
        return self._whole(self._dialect.split(line))

    def _whole(self, cells: list[str]) -> Outcome:
        try:
            return self.cells(cells)
        except BadRow as error:
            return None if _is_remark(cells) else error

    def _continued(self, line: str) -> Outcome:
        # A stray quote must not swallow the sound rows below it.
        sound = line.count('"') % 2 == 0 and line.count(self._dialect.delimiter) >= 2
        if sound or len(self._held) >= _LINES_IN_A_CELL:
            unclosed = self.end()
            try:
                return [unclosed, self.row(line)]
            except BadRow as error:
                return [unclosed, error]
        self._held.append(line)
        joined = " ".join(self._held)
        if self._dialect.leaves_open(joined):
            return None
        self._held = []
        return self._whole(self._dialect.split(joined))

    def end(self) -> Outcome:
        held, self._held = self._held, []
        return [BadRow("a quote is not closed", len(held) - index) for index in range(len(held))]
