"""Which character parts a table's cells, for knowledge files and for documents."""

import csv
import re
from collections.abc import Callable

# A spreadsheet's own word on it, as a file's first line.
HINT = re.compile(r'"?sep=([^"\r\n])"?\s*')
# Tab is first, to win a tie: a table of one column then keeps the commas in its texts.
_CANDIDATES = "\t;,|"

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
    """A stray quote spoils only the row that it opens, as does the end of the sample."""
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
