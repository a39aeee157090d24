"""Splits delimited text into cells, and detects its dialect, for knowledge files and for documents."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .model import BadRow, Parsed, Parser, attempt

# Excel may name the delimiter in a file's first line.
HINT = re.compile(r'"?sep=([^"\r\n])"?\s*')
# Tab is first, to win a tie: a table of one column then keeps the commas in its texts.
_CANDIDATES = "\t;,|"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTED_CELL = re.compile(rf"(?<![^\t\n]) *+({_QUOTED.pattern}) *+(?![^\t\n])")
_LINES_IN_A_CELL = 20

# Given rows, whether they have the header that is wanted, and how many cells a row should have.
Shape = Callable[[list[list[str]]], tuple[bool, int]]


def find_delimiter(lines: list[str], shape: Shape) -> str:
    """The one that best explains a file's first lines. csv.Sniffer is misled by the commas of prose."""
    if lines and (hint := HINT.fullmatch(lines[0])):
        return hint[1]
    filled = [text for line in lines if (text := line.strip())]
    # Names and prose hold commas far more often than tabs, so tabs win whenever they are common.
    has_tabs = 2 * sum("\t" in line for line in filled) >= len(filled)

    def fit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [row for row in _split(lines, delimiter) if "".join(row).strip()]
        has_header, width = shape(rows)
        regular = sum(len(row) == width > 1 for row in rows)
        return has_header, has_tabs and delimiter == "\t", regular

    return max(_CANDIDATES, key=fit)


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    """A stray quote loses only the row that it opens, as does the end of the sample."""
    rows: list[list[str]] = []
    start = 0
    while start < len(lines):
        reader = csv.reader(lines[start:], delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            rows.append(next(reader))
            start += reader.line_num
        except csv.Error:
            start += 1
    return rows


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
        if cells and not _is_comment(cells):
            rows.append(cells)
    return rows


def _is_comment(cells: list[str]) -> bool:
    """A comment or a spreadsheet's `sep=` line. With three cells filled, `#` is data."""
    filled = [cell for cell in cells if cell.strip()]
    return not filled or (len(filled) < 3 and (filled[0][0] == "#" or filled[0].strip('" ') == "sep="))


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) >= 3)
    return widths.most_common(1)[0][0] if widths else 0


def find_dialect(lines: list[str], header: Callable[[list[list[str]]], object]) -> Dialect:
    delimiter = find_delimiter(lines, lambda rows: (bool(header(rows)), usual_width(rows)))
    return Dialect(delimiter, delimiter != "\t" or _uses_csv_quoting(lines))


def _uses_csv_quoting(lines: list[str]) -> bool:
    sample = "\n".join(lines)
    if '"' in _QUOTED_CELL.sub("", sample):
        return False
    cells = _QUOTED_CELL.findall(sample)
    if any(line.startswith("<") or "\t<" in line for line in lines):
        # Among YAGO's terms, a plain "string" is a literal.
        return any(cell.startswith(('"""', '"<')) for cell in cells)
    # ReVerb's tokenised quotation marks have a space inside them.
    return any(not cell[1].isspace() for cell in cells)


def row_parser(dialect: Dialect, parse_cells: Callable[[list[str]], Parsed]) -> Parser:
    """Passes each row's cells to `parse_cells`. A quoted cell may span lines."""
    buffered: list[str] = []

    def parse_row(row: str) -> Parsed:
        cells = dialect.split(row) if dialect.quoted else row.split("\t")
        try:
            return parse_cells(cells)
        except BadRow as error:
            return None if _is_comment(cells) else error

    def parse_line(line: str) -> Parsed:
        if not buffered and '"' not in line:
            return parse_row(line)
        # A stray quote must not swallow the complete rows below it.
        is_complete = buffered and line.count('"') % 2 == 0 and line.count(dialect.delimiter) >= 2
        if is_complete or len(buffered) >= _LINES_IN_A_CELL:
            return [flush(), attempt(parse_line, line)]
        buffered.append(line)
        if dialect.leaves_open(row := " ".join(buffered)):
            return None
        buffered.clear()
        return parse_row(row)

    def flush() -> Parsed:
        count = len(buffered)
        buffered.clear()
        return [BadRow("a quote is not closed", lines_back) for lines_back in range(count, 0, -1)]

    return Parser(parse_line, flush) if dialect.quoted else Parser(parse_row)
