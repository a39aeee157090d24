"""CSV and TSV, with commas, semicolons, tabs or bars."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from kb_loaders.delimiters import HINT, find_delimiter

from ..errors import InputError
from . import limits
from .grid import HEADER_ROWS, Cells, find_header, rows_of
from .model import ReadOptions, Row
from .source import InputFile

_SAMPLE_LINES = 60
_BAD_QUOTES = 'its quotes do not pair up. Put the cell in quotes, and write a quote inside it as "".'


def read_delimited(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    lines = source.whole_lines()
    top = list(islice(lines, _SAMPLE_LINES))
    separator = find_delimiter(top, lambda rows: _shape(rows[:HEADER_ROWS], options))
    if top and HINT.fullmatch(top[0]):
        top[0] = "\n"
    return rows_of(_split(chain(top, lines), separator), "line", options)


def _shape(rows: list[list[str]], options: ReadOptions) -> tuple[bool, int]:
    index, is_named = find_header(rows, options)
    is_header = is_named or (bool(rows) and not any(cell.endswith(".") for cell in rows[index]))
    return is_named, len(rows[index]) if is_header else 0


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
