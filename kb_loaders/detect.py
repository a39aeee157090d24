"""Tells a file's layout from its first lines, and sets up the reader for it."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import reverb, turtle
from .cells import Dialect, find_dialect, sample_rows, usual_width
from .columns import Columns, complete, find_header, given_columns, guess_columns
from .conceptnet import ConceptNet
from .filters import Filters
from .model import NotTriples, Options
from .rows import RowReader
from .tables import Table
from .text import TextFile
from .yago import FACT_ID, NATIVE_RELATIONS, Yago2Native, YagoTsv

WHOLE_FILE_FORMATS = ("rdf-xml", "json-ld", "trig", "trix", "n3")
FORMATS = (
    "yago", "yago2-native", "ntriples", "turtle", "reverb", "reverb-tool", "cesi", "care", "conceptnet",
    "triples", *WHOLE_FILE_FORMATS, "wordnet",
)  # fmt: skip

_XML = re.compile(r"<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?RDF\s|TriX[\s>]|html[\s>])", re.IGNORECASE)
_JSON = re.compile(r'^(?:\[\s*)?\{\s*"', re.MULTILINE)
_JSON_LD = re.compile(r'"@(?:context|id|graph)"\s*:')
_YAGO_TERM = re.compile(r"<(?![a-z]+://)[^<>]+>")
_DECIMAL = re.compile(r"\.?\d[\d.,'\s]*+(?:[eE]-?\d+)?%?")

_T = TypeVar("_T")


def _most(items: Sequence[_T], test: Callable[[_T], object]) -> bool:
    return bool(items) and 2 * sum(bool(test(item)) for item in items) >= len(items)


def detect(text: TextFile, stem: str, suffix: str) -> str:
    """`stem` and `suffix` settle only what content cannot: YAGO 2's predicate, and N3 against Turtle."""
    lines = text.sample()
    if not lines:
        raise NotTriples(f"{text.name}: the file is empty. Give a file of triples.")
    return _markup(text) or _rdf_lines(lines, suffix) or _table(text.name, lines, stem)


def _markup(text: TextFile) -> str | None:
    head = text.head.lstrip()
    if _XML.match(head):
        if re.search(r"<trix[\s>]", head[:4096], re.IGNORECASE):
            return "trix"
        if "22-rdf-syntax-ns#" in head:
            return "rdf-xml"
        raise NotTriples(
            f"{text.name}: a web page or XML that is not RDF. If it was downloaded, check the address."
        )
    # A comment above it must not let JSON pass for comma-separated text.
    if _JSON.match(head) or _JSON.search("\n".join(text.sample(4))):
        if any('"triple"' in line and line.rstrip().endswith("}") for line in text.sample(20)):
            return "cesi"
        if _JSON_LD.search(head):
            return "json-ld"
        raise NotTriples(
            f'{text.name}: JSON, but not JSON-LD, nor a {{"triple": [...]}} on each line. Save it as CSV.'
        )
    return None


def _rdf_lines(lines: list[str], suffix: str) -> str | None:
    lines = [line for line in lines if not line.lstrip().startswith("#")]
    if suffix not in (".ttl", ".trig") and not any(turtle.DIRECTIVE.match(line) for line in lines):
        if _most(lines, lambda line: "\t<" in line and "://" not in line.split("\t<", 2)[1]):
            return None  # YAGO's TSV, which may have a dot too
        whole = [line for line in lines if turtle.QUAD.fullmatch(line) or line.startswith("<<")]
        if whole and not any(line.rstrip().endswith((";", ",", "{")) for line in lines):
            return "ntriples" if 2 * len(whole) >= len(lines) or lines[0] in whole else None
        if not any(turtle.OPENING.match(line) and line.rstrip()[-1] in ";,.[(|" for line in lines[:5]):
            return None
    if suffix == ".n3":
        return "n3"
    quote = ""
    for line in lines:
        syntax, quote = turtle.syntax_of(line, quote)
        if re.search(r"\{(?!\|)", syntax):
            return "trig"
    return "trig" if suffix == ".trig" else "turtle"


def _table(name: str, lines: list[str], stem: str) -> str:
    rows = sample_rows(lines, find_dialect(lines, find_header))
    if find_header(rows):
        return "triples"
    if _most(rows, lambda row: len(row) == 2 and (row[0].isdecimal() or row[1].isdecimal())):
        raise NotTriples(
            f"{name}: a list of names and their numbers, not triples. Give the triples beside it."
        )
    if _most(rows, lambda row: len(row) == 3 and all(cell.isdecimal() for cell in row)):
        return "care"
    if _most(rows, lambda row: len(row) == 3 and FACT_ID.fullmatch(row[0]) and _is_native(row, stem)):
        return "yago2-native"
    if _most(rows, lambda row: len(row) >= 3 and any(_YAGO_TERM.fullmatch(cell) for cell in row[:2])):
        return "yago"
    if _most(rows, lambda row: len(row) >= 5 and row[1].startswith("/r/")):
        return "conceptnet"
    if _most(rows, lambda row: len(row) >= 12 and all(_DECIMAL.fullmatch(cell) for cell in row[5:12])):
        return "reverb-tool"
    if _most(rows, lambda row: 8 <= len(row) <= 10 and all(_DECIMAL.fullmatch(cell) for cell in row[7:9])):
        return "reverb"
    return "triples"


def _is_native(row: list[str], stem: str) -> bool:
    if row[0].startswith("<"):
        return stem.lower() in NATIVE_RELATIONS
    return row[0].startswith("#") or stem.lower() in NATIVE_RELATIONS


def row_reader(kb_format: str, text: TextFile, stem: str, options: Options, filters: Filters) -> RowReader:
    """The reader for a layout that needs nothing but its own lines."""
    if kb_format == "ntriples":
        return turtle.NTriples(filters)
    if kb_format == "turtle":
        return turtle.Turtle(filters)
    if kb_format == "cesi":
        return reverb.Cesi(filters)
    lines = text.sample()
    dialect = find_dialect(lines, find_header)
    if kb_format == "yago":
        return YagoTsv(dialect, filters)
    if kb_format == "yago2-native":
        return Yago2Native(dialect, filters, stem)
    if kb_format == "conceptnet":
        return ConceptNet(dialect, filters)
    if kb_format == "reverb-tool":
        return reverb.Reverb(dialect, filters, reverb.TOOL_OUTPUT)
    rows = sample_rows(lines, dialect)
    if kb_format == "reverb":
        positions = reverb.RELEASE_WITHOUT_COUNTS if usual_width(rows) == 8 else reverb.RELEASE
        return reverb.Reverb(dialect, filters, positions)
    if options.columns:
        return Table(text.name, dialect, filters, given_columns(text.name, options.columns, rows))
    columns = _columns(text, rows)
    # To KGTK, quotes tell a string from a node, unless a spreadsheet has put them round every cell.
    keeps_quotes = columns.kgtk and dialect.delimiter == "\t" and not any('"node1"' in line for line in lines)
    return Table(text.name, Dialect() if keeps_quotes else dialect, filters, columns)


def _columns(text: TextFile, rows: list[list[str]]) -> Columns:
    if columns := find_header(rows):
        if "id" in columns.positions and not columns.spaces:
            text.note("a list of nodes, so only the name of each id was read. For facts, give --columns.")
        return complete(text.name, columns)
    return guess_columns(text.name, rows)
