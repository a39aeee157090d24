"""Rows as a table, JSON lines or CSV. Users' text stays text in each."""

import csv
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from ..runtime.files import replacing

Row = Mapping[str, Any]
# Control characters could drive the terminal, and direction marks could reorder what it shows.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_ROWS_THAT_SET_WIDTHS = 50


def escaped(text: str, *, lines: bool = False) -> str:
    return _UNSAFE.sub(lambda found: "\n" if lines and found[0] == "\n" else ascii(found[0])[1:-1], text)


def _json(value: object) -> str:
    # What JSON leaves raw and a terminal might obey is escaped as JSON would.
    written = json.dumps(value, ensure_ascii=False, default=str)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def _csv_cell(value: object) -> object:
    if isinstance(value, dict | list | tuple):
        return _json(value)
    if isinstance(value, str):
        # A spreadsheet would run a cell that starts like a formula; the apostrophe marks it as text.
        text = escaped(value, lines=True)
        return f"'{text}" if _FORMULA.match(text) else text
    return value


def _table_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return _json(value) if isinstance(value, dict | list | tuple) else escaped(str(value))


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _table(rows: Iterator[Row], out: TextIO, streaming: bool) -> None:
    """Signatures are long and mostly alike, so they go under the table."""
    first = list(islice(rows, 1 if streaming else _ROWS_THAT_SET_WIDTHS))
    if not first:
        print("(no rows)", file=out)
        return
    signed = {"method", "signature"} <= first[0].keys()
    names = [name for name in first[0] if not (signed and name == "signature")]
    widths = [max(map(_width, (escaped(name), *(_table_cell(row[name]) for row in first)))) for name in names]
    numeric = [any(type(row[name]) in (int, float) for row in first) for name in names]
    signatures: dict[str, None] = {}
    for row in chain([dict(zip(names, names, strict=True))], first, rows):
        cells = []
        for name, width, right in zip(names, widths, numeric, strict=True):
            cell = _table_cell(row[name])
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if right else cell + padding)
        print("  ".join(cells).rstrip(), file=out, flush=True)
        if signed and row.get("signature"):
            signatures[row["signature"]] = None
    if signatures:
        print("", *(f"signature: {_table_cell(signature)}" for signature in signatures), sep="\n", file=out)


@contextmanager
def _destination(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def print_rows(
    results: Iterable[Any], form: str | None, path: Path | None = None, *, streaming: bool = False
) -> None:
    """With no format named, a file's suffix chooses it. A `streaming` table does not wait to see its widths."""
    form = form or {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}.get(
        path.suffix.lower() if path else ""
    )
    rows: Iterator[Row] = (
        asdict(row) if is_dataclass(row) and not isinstance(row, type) else row for row in results
    )
    with _destination(path) as out:
        if form == "jsonl":
            for row in rows:
                print(_json(row), file=out, flush=True)
        elif form == "csv":
            writer = csv.writer(out, lineterminator="\n")
            for number, row in enumerate(rows):
                if not number:
                    writer.writerow(map(_csv_cell, row))
                writer.writerow(map(_csv_cell, row.values()))
                out.flush()
        else:
            _table(rows, out, streaming)
