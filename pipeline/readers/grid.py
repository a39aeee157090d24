"""From rows of cells to records: finding the header, under any title, and naming the values."""

import datetime
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice, repeat

from ..errors import InputError
from .model import ReadOptions, Row
from .records import TEXT_NAMES, fold

# A row's number and its cells; or, for a row that could not be split, the cause.
Cells = tuple[int, Sequence[object] | str]

HEADER_ROWS = 20


def rows_of(
    grid: Iterable[Cells], unit: str, options: ReadOptions, *, is_sheet: bool = False
) -> Iterator[Row]:
    """In a sheet, unlike in CSV, a row of another length is no sign of a misplaced separator."""
    filled = (row for row in grid if isinstance(row[1], str) or filled_cells(row[1]))
    top: list[Cells] = []
    for row in islice(filled, HEADER_ROWS):
        top.append(row)
        # A pipe's next row may be long in coming.
        if not isinstance(row[1], str) and find_header([row[1]], options)[1]:
            break
    index, is_named = find_header([() if isinstance(cells, str) else cells for _, cells in top], options)
    if not top:
        return
    number, header = top[index]
    if isinstance(header, str):
        raise InputError(f"{unit} {number}: {header}")
    labels = [str(cell).strip() for cell in header]
    if not is_named and any(label.endswith(".") and label.count(" ") >= 5 for label in labels):
        raise InputError("its first row holds prose, not column names. Add a header row, such as id,text.")
    names = _distinct(labels)
    for number, cells in chain(top[index + 1 :], filled):
        if isinstance(cells, str):
            yield Row(unit, number, problem=cells)
        elif not is_sheet and filled_cells(cells[len(names) :]):
            problem = "it has more cells than the header. Put quotes around text that holds the separator."
            yield Row(unit, number, problem=problem)
        # Tables joined end to end repeat their header.
        elif cells != header:
            values = zip(names, labels, chain(cells, repeat("")) if is_sheet else cells, strict=False)
            yield Row(unit, number, {name: cell for name, label, cell in values if label or cell != ""})


def filled_cells(cells: Sequence[object]) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in cells)


def find_header(rows: Sequence[Sequence[object]], options: ReadOptions) -> tuple[int, bool]:
    """The header's index, and whether it names the text column. A title above it has fewer cells."""
    wanted = set(TEXT_NAMES) if options.text_column is None else {fold(options.text_column)}
    widths = [filled_cells(cells) for cells in rows]
    counts = Counter(widths)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    for index, cells in enumerate(rows):
        if any(isinstance(cell, str) and len(cell) < 500 and fold(cell) in wanted for cell in cells):
            return index, True
    # A header may leave one cell empty, above an index.
    least = max(min(usual, 2), usual - 1)
    return next((index for index, count in enumerate(widths) if count >= least), 0), False


def plain(value: object) -> object:
    """A spreadsheet's or Parquet's value as JSON can hold it."""
    if isinstance(value, Decimal):
        value = int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def _distinct(labels: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for position, label in enumerate(labels, 1):
        name = label or f"column {position}"
        seen[name] += 1
        if seen[name] > 1 and fold(name) in (*TEXT_NAMES, "id"):
            raise InputError(f"it has two columns named {name!r}. Rename one.")
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
