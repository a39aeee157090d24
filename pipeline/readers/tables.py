"""CSV, TSV, Excel and Parquet: split a table into rows, find its header and name the cells."""

import csv
import io
import logging
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, repeat
from typing import Any

from kb_loaders.delimiters import HINT, find_delimiter

from ..errors import InputError
from .passage import ReadOptions, Row
from .records import TEXT_NAMES, fold, to_json_value
from .streams import FREE_BYTES, MAX_LINE_CHARACTERS, InputFile, check_expansion, check_limit, parse_errors

log = logging.getLogger("coherence")

# A row's number and its cells; or, for a row that could not be split, the cause.
Cells = tuple[int, Sequence[object] | str]

MAX_SHEET_ROWS = 1_048_576
_HEADER_ROWS = 20
_PARQUET_BATCH_ROWS = 64
_SAMPLE_LINES = 60
_BAD_QUOTES = 'its quotes do not pair up. Put the cell in quotes, and write a quote inside it as "".'


def read_csv(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = source.whole_lines()
    top = list(islice(lines, _SAMPLE_LINES))
    delimiter = find_delimiter(top, lambda rows: _shape(rows[:_HEADER_ROWS], options))
    if top and HINT.fullmatch(top[0]):
        top[0] = "\n"
    return grid_rows(_split_rows(chain(top, lines), delimiter), "line", options)


def _shape(rows: list[list[str]], options: ReadOptions) -> tuple[bool, int]:
    index, is_named = _find_header(rows, options)
    is_header = is_named or (bool(rows) and not any(cell.endswith(".") for cell in rows[index]))
    return is_named, len(rows[index]) if is_header else 0


def _split_rows(lines: Iterator[str], delimiter: str) -> Iterator[Cells]:
    """The rows. A stray quote invalidates only its own line, however many it would swallow."""
    taken: list[str] = []
    pushed_back: list[str] = []
    number = 1

    def feed() -> Iterator[str]:
        size = 0
        while line := pushed_back.pop() if pushed_back else next(lines, ""):
            size = size + len(line) if taken else len(line)
            fix = "Look there for a quote that is never closed."
            check_limit(size, MAX_LINE_CHARACTERS, "characters", fix, subject=f"the row at line {number}")
            taken.append(line)
            yield line

    while True:
        try:
            for cells in _csv_reader(feed(), delimiter):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            if len(taken) > 1:
                pushed_back.append(taken.pop())
            for line in taken:
                yield number, _split_line(line, delimiter)
                number += 1
            taken.clear()


def _csv_reader(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")


def _split_line(line: str, delimiter: str) -> list[str] | str:
    try:
        return next(_csv_reader(iter([line]), delimiter), [])
    except csv.Error:
        # Many TSV files quote nothing, so a quote there is part of the text.
        return line.rstrip("\r\n").split("\t") if delimiter == "\t" else _BAD_QUOTES


def read_excel(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    """Reads each visible sheet that names the text column, or else the first that is not empty."""
    import openpyxl

    with parse_errors("Excel"):
        # openpyxl warns of styles and extensions that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(source.office_archive(), read_only=True, data_only=True)
        with closing(book):
            filled = []
            for sheet in book.worksheets:
                top = list(
                    islice(filter(_count_filled, (cells for _, cells in _sheet_cells(sheet))), _HEADER_ROWS)
                )
                if top and sheet.sheet_state == "visible":
                    filled.append((sheet, _find_header(top, options)[1]))
            chosen = [sheet for sheet, is_named in filled if is_named] or [sheet for sheet, _ in filled[:1]]
            if len(filled) > len(chosen):
                log.warning(
                    "%s has %d sheet(s) with no text column, which were not read. Name one with --text-column.",
                    *(source.name, len(filled) - len(chosen)),
                )
            for sheet in chosen:
                unit = f"sheet {sheet.title!r}, row" if len(chosen) > 1 else "row"
                yield from grid_rows(_sheet_cells(sheet), unit, options, is_sheet=True)


def _sheet_cells(sheet: Any) -> Iterator[tuple[int, list[object]]]:
    from openpyxl.utils.escape import unescape

    # Some programs record a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MAX_SHEET_ROWS:
            raise InputError(f"it has more than Excel's {MAX_SHEET_ROWS:,} rows. Save it as CSV.")
        cells = ("" if cell is None else cell for cell in row)
        yield number, [unescape(cell) if isinstance(cell, str) else to_json_value(cell) for cell in cells]


def read_parquet(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]

    with parse_errors("Parquet"):
        stream = source.binary()
        size = stream.seek(0, io.SEEK_END)
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        sizes = [table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups)]
        check_expansion(size, sum(sizes))
        # A value that rows share is stored once, so each row may unpack to the size of its whole group.
        rows = min(_PARQUET_BATCH_ROWS, 1 + FREE_BYTES // max([1, *sizes]))
        batches = table.iter_batches(rows, use_threads=False)
        _column_names(table.schema_arrow.names)  # Refuses two text or id columns.
        # pandas saves an index of evenly spaced numbers as a range in the metadata, not as a column.
        indexes = (table.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        ranges = [index for index in indexes if isinstance(index, dict) and index["name"]]
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            for index in ranges:
                record.setdefault(str(index["name"]), index["start"] + (number - 1) * index["step"])
            yield Row("row", number, {name: to_json_value(value) for name, value in record.items()})


def grid_rows(
    grid: Iterable[Cells], unit: str, options: ReadOptions, *, is_sheet: bool = False
) -> Iterator[Row]:
    """The rows below the header. In CSV, but not in a sheet, extra cells mean a misplaced delimiter."""
    filled = (row for row in grid if isinstance(row[1], str) or _count_filled(row[1]))
    top: list[Cells] = []
    for row in islice(filled, _HEADER_ROWS):
        top.append(row)
        # Stop early, since a pipe's next row may be slow to arrive.
        if not isinstance(row[1], str) and _find_header([row[1]], options)[1]:
            break
    index, is_named = _find_header([() if isinstance(cells, str) else cells for _, cells in top], options)
    if not top:
        return
    number, header = top[index]
    if isinstance(header, str):
        raise InputError(f"{unit} {number}: {header}")
    labels = [str(cell).strip() for cell in header]
    if not is_named and any(label.endswith(".") and label.count(" ") >= 5 for label in labels):
        raise InputError("its first row holds prose, not column names. Add a header row, such as id,text.")
    names = _column_names(labels)
    for number, cells in chain(top[index + 1 :], filled):
        if isinstance(cells, str):
            yield Row(unit, number, problem=cells)
        elif not is_sheet and _count_filled(cells[len(names) :]):
            problem = "it has more cells than the header. Put quotes around text that holds the separator."
            yield Row(unit, number, problem=problem)
        # Tables joined end to end repeat their header.
        elif cells != header:
            values = zip(names, labels, chain(cells, repeat("")) if is_sheet else cells, strict=False)
            yield Row(unit, number, {name: cell for name, label, cell in values if label or cell != ""})


def _count_filled(cells: Sequence[object]) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in cells)


def _find_header(rows: Sequence[Sequence[object]], options: ReadOptions) -> tuple[int, bool]:
    """The header's index, and whether it names the text column. A title above it has fewer cells."""
    wanted = set(TEXT_NAMES) if options.text_column is None else {fold(options.text_column)}
    widths = [_count_filled(cells) for cells in rows]
    counts = Counter(widths)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    for index, cells in enumerate(rows):
        if any(isinstance(cell, str) and len(cell) < 500 and fold(cell) in wanted for cell in cells):
            return index, True
    # A header may leave one cell empty, above an index.
    least = max(min(usual, 2), usual - 1)
    return next((index for index, count in enumerate(widths) if count >= least), 0), False


def _column_names(labels: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for position, label in enumerate(labels, 1):
        name = label or f"column {position}"
        seen[name] += 1
        if seen[name] > 1 and fold(name) in (*TEXT_NAMES, "id"):
            raise InputError(f"it has two columns named {name!r}. Rename one.")
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
