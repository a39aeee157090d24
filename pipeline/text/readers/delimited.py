"""CSV and TSV, with commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from ...errors import InputError
from . import limits
from .grid import HEADER_ROWS, Cells, filled_cells, find_header, rows_of
from .model import ReadOptions, Row
from .source import InputFile

# Tab is first, to win a tie: a table of one column then keeps the commas in its texts.
_SEPARATORS = "\t,;|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?\s*')
_SAMPLE_LINES = 60
_BAD_QUOTES = 'its quotes do not pair up. Put the cell in quotes, and write a quote inside it as "".'


def read_delimited(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    lines = source.whole_lines()
    top = list(islice(lines, _SAMPLE_LINES))
    if top and (hint := _EXCEL_HINT.fullmatch(top[0])):
        separator, top[0] = hint[1], "\n"
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(top, candidate, options))
    return rows_of(_split(chain(top, lines), separator), "line", options)


def _fit(top: list[str], separator: str, options: ReadOptions) -> tuple[bool, float]:
    """How well a separator explains the first lines. csv.Sniffer is misled by the commas of prose."""
    split = (cells for _, cells in _split(iter(top), separator) if not isinstance(cells, str))
    rows = list(islice(filter(filled_cells, split), HEADER_ROWS))
    if not rows:
        return False, 0
    index, is_named = find_header(rows, options)
    columns = len(rows[index])
    agreeing = sum(len(cells) == columns for cells in rows[index:]) / len(rows)
    is_header = is_named or not any(str(cell).endswith(".") for cell in rows[index])
    return is_named, agreeing if columns > 1 and is_header else 0


def _split(lines: Iterator[str], separator: str) -> Iterator[Cells]:
    """The rows. A stray quote spoils its own line only, however many it would swallow."""
    taken: list[str] = []
    again: list[str] = []
    number = 1

    def feed() -> Iterator[str]:
        size = 0
        while line := again.pop() if again else next(lines, ""):
            size = size + len(line) if taken else len(line)
            if size > limits.LINE_CHARACTERS:
                raise InputError(
                    f"the row at line {number} has more than {limits.LINE_CHARACTERS:,} characters. "
                    "Look there for a quote that is never closed."
                )
            taken.append(line)
            yield line

    while True:
        try:
            for cells in _reader(feed(), separator):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            if len(taken) > 1:
                again.append(taken.pop())
            for line in taken:
                yield number, _split_alone(line, separator)
                number += 1
            taken.clear()


def _reader(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != " ")


def _split_alone(line: str, separator: str) -> list[str] | str:
    try:
        return next(_reader(iter([line]), separator), [])
    except csv.Error:
        # Many TSV files quote nothing, so a quote there is part of the text.
        return line.rstrip("\r\n").split("\t") if separator == "\t" else _BAD_QUOTES
