"""The rows of an Excel workbook."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ..errors import InputError
from . import limits
from .grid import HEADER_ROWS, filled_cells, find_header, plain, rows_of
from .model import ReadOptions, Row
from .source import InputFile, damage_reported

log = logging.getLogger("coherence")


def read_excel(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    """Reads each visible sheet that names the text column, or else the first that is not empty."""
    with damage_reported("Excel"):
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose on saving.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(source.office_archive(), read_only=True, data_only=True)
        with closing(book):
            filled = []
            for sheet in book.worksheets:
                top = list(islice(filter(filled_cells, (cells for _, cells in _cells(sheet))), HEADER_ROWS))
                if top and sheet.sheet_state == "visible":
                    filled.append((sheet, find_header(top, options)[1]))
            chosen = [sheet for sheet, is_named in filled if is_named] or [sheet for sheet, _ in filled[:1]]
            if len(filled) > len(chosen):
                log.warning(
                    "%s has %d sheet(s) with no text column, which were not read. Name one with --text-column.",
                    *(source.name, len(filled) - len(chosen)),
                )
            for sheet in chosen:
                unit = f"sheet {sheet.title!r}, row" if len(chosen) > 1 else "row"
                yield from rows_of(_cells(sheet), unit, options, is_sheet=True)


def _cells(sheet: Any) -> Iterator[tuple[int, list[object]]]:
    # Some programs record a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > limits.SHEET_ROWS:
            raise InputError(f"it has more than Excel's {limits.SHEET_ROWS:,} rows. Save it as CSV.")
        yield (
            number,
            [
                unescape(cell) if isinstance(cell, str) else "" if cell is None else plain(cell)
                for cell in row
            ],
        )
