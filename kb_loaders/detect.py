"""Detects a file's format from its first lines."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import rdf
from .columns import find_header
from .datasets import FACT_ID, NATIVE_RELATIONS
from .decoding import TextFile
from .delimiters import find_dialect, sample_rows
from .model import NotTriples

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

# Formats that are not read, known by their first bytes so that the error can name them.
_UNPACK = "Unpack it by hand"
_TO_RDF = "Convert it to Turtle or N-Triples"
_TO_CSV = "Save its subjects, predicates and objects as CSV"
_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s++|(?:#|%|//|--|!).*+)*+"
_XML_ROOT = rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^>]*+>|<!--(?s:.*?)-->|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\])?\s*+>)*+<"
_UNSUPPORTED = (
    (rb"\x28\xb5\x2f\xfd", "Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "LZ4", _UNPACK),
    (rb"Rar!\x1a", "RAR", _UNPACK),
    (rb"\$HDT", "HDT", _TO_RDF),
    (rb"PAR1[\x00-\x1f]", "Parquet", _TO_CSV),
    (rb"ARROW1\0", "Arrow", _TO_CSV),
    (rb"SQLite format 3\0", "SQLite", _TO_CSV),
    (rb"\xd0\xcf\x11\xe0", "old Excel or Word", _TO_CSV),
    (rb"%PDF-", "PDF", _TO_CSV),
    (_XML_ROOT + rb"Ontology\s", "OWL/XML", _TO_RDF),
    (_XML_ROOT + rb"graphml\b", "GraphML", _TO_CSV),
    (_XML_ROOT + rb"gexf\b", "GEXF", _TO_CSV),
    (_XML_ROOT + rb"sparql\b", "SPARQL results", _TO_CSV),
    (_COMMENTS + rb"(?:Prefix|Ontology)\s?\(", "OWL functional syntax", _TO_RDF),
    (_COMMENTS + rb"(?:Prefix:\s+[\w-]*:|Ontology:(?:\s+<|\s*\n))", "OWL Manchester syntax", _TO_RDF),
    (_COMMENTS + rb"(?:format-version: \d|\[Term\]\s)", "OBO", _TO_RDF),
    (_COMMENTS + rb"(?i:CREATE|MERGE)\s*\(\w*:", "Cypher", _TO_CSV),
    (_COMMENTS + rb"(?i:CREATE TABLE|INSERT INTO) \S+ ?(?:\(|VALUES)", "SQL", _TO_CSV),
    (_COMMENTS + rb"(?:strict )?(?:di)?graph\b[^,\t\n{]*\s*\{", "Graphviz DOT", _TO_CSV),
    (_COMMENTS + rb"graph\s*\[\s*\n", "GML", _TO_CSV),
    (_COMMENTS + rb"[a-z]\w*\([^\n]*\)\.\r?(?:\n|$)", "Prolog", _TO_CSV),
    (rb'\s*\{\s*"head"\s*:\s*\{\s*"(?:vars|link)"', "SPARQL results", _TO_CSV),
    (rb'\s*\{\s*"https?://[^"]*"\s*:\s*\{\s*"https?://', "RDF/JSON", _TO_RDF),
    (rb'[\s\[]*\{\s*"type"\s*:\s*"(?:item|property)"\s*,\s*"id"', "Wikidata's JSON", "Give its RDF dump"),
    (
        rb"(?s)(?=.*/ns/lemon/ontolex#).*(?:/schemas/wn#|wordnet-rdf\.princeton\.edu/ontology#)",
        "WordNet's RDF, which relates ids and not words,",
        "Give its XML release",
    ),
)
_UNSUPPORTED_SUFFIXES = {
    ".jelly": "Jelly",
    ".trdf": "RDF Thrift",
    ".brf": "binary RDF",
    ".yaml": "YAML",
    ".yml": "YAML",
}

_T = TypeVar("_T")


def refuse_unsupported(name: str, start: bytes, suffix: str) -> None:
    for signature, kind, fix in _UNSUPPORTED:
        if re.match(signature, start):
            raise NotTriples(f"{name}: {kind} is a format that is not read. {fix}.")
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise NotTriples(f"{name}: {_UNSUPPORTED_SUFFIXES[suffix]} is a format that is not read. {_TO_RDF}.")


def _most(items: Sequence[_T], test: Callable[[_T], object]) -> bool:
    return bool(items) and 2 * sum(bool(test(item)) for item in items) >= len(items)


def detect(text: TextFile, stem: str, suffix: str) -> str:
    """`stem` and `suffix` settle only what content cannot: YAGO 2's predicate, and N3 against Turtle."""
    lines = text.sample()
    if not lines:
        raise NotTriples(f"{text.name}: the file is empty. Give a file of triples.")
    return _markup_format(text) or _rdf_format(lines, suffix) or _table_format(text.name, lines, stem)


def _markup_format(text: TextFile) -> str | None:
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


def _rdf_format(lines: list[str], suffix: str) -> str | None:
    lines = [line for line in lines if not line.lstrip().startswith("#")]
    if suffix not in (".ttl", ".trig") and not any(rdf.DIRECTIVE.match(line) for line in lines):
        if _most(lines, lambda line: "\t<" in line and "://" not in line.split("\t<", 2)[1]):
            return None  # YAGO's TSV, which may have a dot too
        whole = [line for line in lines if rdf.QUAD.fullmatch(line) or line.startswith("<<")]
        if whole and not any(line.rstrip().endswith((";", ",", "{")) for line in lines):
            return "ntriples" if 2 * len(whole) >= len(lines) or lines[0] in whole else None
        if not any(rdf.SUBJECT_PREDICATE.match(line) and line.rstrip()[-1] in ";,.[(|" for line in lines[:5]):
            return None
    if suffix == ".n3":
        return "n3"
    quote = ""
    for line in lines:
        syntax, quote = rdf.syntax_of(line, quote)
        if re.search(r"\{(?!\|)", syntax):
            return "trig"
    return "trig" if suffix == ".trig" else "turtle"


def _table_format(name: str, lines: list[str], stem: str) -> str:
    rows = sample_rows(lines, find_dialect(lines, find_header))
    if find_header(rows):
        return "triples"
    if _most(rows, lambda row: len(row) == 2 and (row[0].isdecimal() or row[1].isdecimal())):
        raise NotTriples(
            f"{name}: a list of names and their numbers, not triples. Give the triples beside it."
        )
    if _most(rows, lambda row: len(row) == 3 and all(cell.isdecimal() for cell in row)):
        return "care"
    is_native = stem.lower() in NATIVE_RELATIONS
    if _most(
        rows, lambda row: len(row) == 3 and FACT_ID.fullmatch(row[0]) and (is_native or row[0][0] == "#")
    ):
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
