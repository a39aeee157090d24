"""Plain triples in a table, and which column is which."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from .cells import CellReader, Dialect, unquoted, usual_width
from .conceptnet import is_relation
from .filters import Filters
from .model import Fact, LoaderError, NotTriples
from .names import plain_name, predicate_name
from .reverb import sentence_count
from .rows import FILTERED, LITERAL, BadRow, Outcome
from .statements import Statements, alias
from .values import is_value

_SYNONYMS = {
    "subject": ("subj", "s", "head", "h", "arg1", "entity1", "node1", "source", "from"),
    "predicate": ("pred", "p", "relation", "relationship", "rel", "r", "property", "verb"),
    "object": ("obj", "o", "tail", "t", "arg2", "entity2", "node2", "target", "to"),
    "confidence": ("score", "weight"),
    "count": ("sentences",),
}
_TRIPLE = ("subject", "predicate", "object")
_HEADER_DEPTH = 20
_LABELS = {"alias", "rdfs:label", "skos:prefLabel", "skos:altLabel", "redirectedFrom"}
_TYPED_LITERAL = re.compile(r'".*"(?:@[A-Za-z-]+|\^\^[^\s"]++)')
_IDENTIFIER = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|/\w+/[\w./]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass(frozen=True)
class Columns:
    positions: dict[str, int]
    width: int
    header: list[str] | None = None


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _headed(cells: list[str]) -> dict[str, int]:
    """The position of each role. A role's own name beats a synonym, as `subject` beats `source`."""
    keys = [_key(cell) for cell in cells]
    found = {}
    for role, synonyms in _SYNONYMS.items():
        if name := next((name for name in (role, *synonyms) if name in keys), None):
            found[role] = keys.index(name)
    return found


def _roles(cells: list[str]) -> dict[str, int] | None:
    found = _headed(cells)
    return found if all(role in found for role in _TRIPLE) else None


def find_header(rows: list[list[str]]) -> Columns | None:
    for index, row in enumerate(rows[:_HEADER_DEPTH]):
        if positions := _roles(row):
            # Only titles may come first; below real rows, these words are data.
            titles_only = all(sum(map(bool, above)) < 3 for above in rows[:index])
            return Columns(positions, len(row), row) if titles_only else None
    return None


def given_columns(name: str, columns: tuple[str, ...], rows: list[list[str]]) -> Columns:
    """`columns` is either the role of each column, or the headings of subject, predicate and object."""
    wanted = [_key(column) for column in columns]
    if positions := _roles(list(columns)):
        header = find_header(rows)
        return Columns(positions, max(len(columns), usual_width(rows)), header.header if header else None)
    for row in rows[:_HEADER_DEPTH]:
        keys = [_key(cell) for cell in row]
        if len(set(wanted)) == len(wanted) == 3 and set(wanted) <= set(keys):
            return Columns(dict(zip(_TRIPLE, map(keys.index, wanted), strict=True)), len(row), row)
    raise LoaderError(
        f"{name}: --columns {','.join(columns)} fits neither way. Name the role of each column, as in "
        "id,subject,predicate,object, or give the file's own headings for subject, predicate and object."
    )


def guess_columns(name: str, rows: list[list[str]]) -> Columns:
    width = usual_width(rows)
    full = [row for row in rows if len(row) == width]

    def mostly(test: Callable[[str], object], column: int) -> bool:
        return sum(bool(test(row[column])) for row in full) >= 0.8 * len(full)

    if not full:
        raise NotTriples(
            f"{name}: no rows of three or more columns. Give subject, predicate and object, "
            "separated by tabs or commas, or name the layout with --kb-format."
        )
    # An edge list's `source,target,type` would else be read as a fact, and its rows with the columns wrong.
    headed = _headed(full[0])
    absent = [role for role in _TRIPLE if role not in headed]
    if len(absent) == 1 and any(_TRIPLE[place : place + 1] != (role,) for role, place in headed.items()):
        raise NotTriples(
            f"{name}: the header {','.join(full[0])!r:.200} names no {absent[0]}. Add that column, "
            "or give --columns the headings of subject, predicate and object."
        )
    if mostly(is_relation, 0) and not mostly(is_relation, 1):
        positions = {"predicate": 0, "subject": 1, "object": 2}
        if width == 3:
            return Columns(positions, 3)
        if width == 4 and mostly(_NUMBER.fullmatch, 3):
            return Columns(positions | {"confidence": 3}, 4)
    if width != 3:
        raise NotTriples(
            f"{name}: {width} columns and no header that names subject, predicate and object. "
            "Say which is which with --columns, as in --columns id,subject,predicate,object."
        )
    repeats = len({row[2] for row in full}) < len({row[1] for row in full})
    if (repeats and mostly(_IDENTIFIER.fullmatch, 2)) or mostly(is_relation, 2):
        raise NotTriples(
            f"{name}: the last column looks like the predicate. Give the order with "
            "--columns subject,object,predicate or --columns subject,predicate,object."
        )
    return Columns({"subject": 0, "predicate": 1, "object": 2}, 3)


class Table(CellReader):
    def __init__(self, dialect: Dialect, filters: Filters, columns: Columns) -> None:
        super().__init__(dialect)
        self._filters = filters
        self._iris = filters.iris
        self._statements = Statements(filters)
        self._subject, self._predicate, self._object = (columns.positions[role] for role in _TRIPLE)
        self._confidence = columns.positions.get("confidence")
        self._count = columns.positions.get("count")
        self._needed = max(self._subject, self._predicate, self._object) + 1
        self._width = columns.width
        self._header = columns.header
        self._above_header = columns.header is not None
        self._predicate_name = lru_cache(4096)(predicate_name)

    def cells(self, cells: list[str]) -> Outcome:
        if self._header and self._is_header(cells, self._header):
            self._above_header = False
            return None
        if self._above_header:
            return None
        if len(cells) != self._width:
            if len(cells) < self._needed or "".join(cells[self._width :]).strip():
                raise BadRow(f"expected {self._width} columns, found {len(cells)}")
            cells += [""] * (self._width - len(cells))
        subject, written = cells[self._subject].strip(), cells[self._predicate].strip()
        value = cells[self._object].strip()
        if self._confidence is not None and not self._filters.keeps_confidence(cells[self._confidence]):
            return FILTERED
        predicate = self._predicate_name(self._text(written))
        if value[:1] == '"' and _TYPED_LITERAL.fullmatch(value):
            return self._statements.read(f"<{subject.strip('<>')}>", f"<{predicate}>", value)
        names = plain_name(self._text(subject), self._iris), plain_name(self._text(value), self._iris)
        if is_value(names[0]) or (is_value(names[1]) and written not in _LABELS):
            return LITERAL
        if written in _LABELS:
            return alias(*names) if self._filters.keeps_label(predicate) else FILTERED
        if self._filters.by_predicate and not self._filters.keeps_predicate(predicate):
            return FILTERED
        count = "" if self._count is None else cells[self._count].strip()
        return Fact(names[0], predicate, names[1], sentence_count(count) if count else 0)

    def _is_header(self, cells: list[str], header: list[str]) -> bool:
        return len(cells) >= len(header) and all(
            cell.strip(" \ufeff") == heading or cell.strip() == heading
            for cell, heading in zip(cells, header, strict=False)
        )

    def _text(self, cell: str) -> str:
        if cell[:1] == "<" and cell[-1] == ">":
            return cell[1:-1]
        # A spreadsheet's first quoted cell may lie beyond the sample that chose the dialect.
        return unquoted(cell) if self._raw and cell[:1] == '"' else cell
