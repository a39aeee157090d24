"""Formats that are not read, known by how they begin, so that a refusal can name them."""

import re

from .model import NotTriples

_UNPACK = "Unpack it by hand"
_TO_RDF = "Convert it to Turtle or N-Triples"
_TO_CSV = "Save its subjects, predicates and objects as CSV"
_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s++|(?:#|%|//|--|!).*+)*+"
_XML = rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^>]*+>|<!--(?s:.*?)-->|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\])?\s*+>)*+<"
_FORMATS = (
    (rb"\x28\xb5\x2f\xfd", "Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "LZ4", _UNPACK),
    (rb"Rar!\x1a", "RAR", _UNPACK),
    (rb"\$HDT", "HDT", _TO_RDF),
    (rb"PAR1[\x00-\x1f]", "Parquet", _TO_CSV),
    (rb"ARROW1\0", "Arrow", _TO_CSV),
    (rb"SQLite format 3\0", "SQLite", _TO_CSV),
    (rb"\xd0\xcf\x11\xe0", "old Excel or Word", _TO_CSV),
    (rb"%PDF-", "PDF", _TO_CSV),
    (_XML + rb"Ontology\s", "OWL/XML", _TO_RDF),
    (_XML + rb"graphml\b", "GraphML", _TO_CSV),
    (_XML + rb"gexf\b", "GEXF", _TO_CSV),
    (_XML + rb"sparql\b", "SPARQL results", _TO_CSV),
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
_SUFFIXES = {".jelly": "Jelly", ".trdf": "RDF Thrift", ".brf": "binary RDF", ".yaml": "YAML", ".yml": "YAML"}


def refuse_foreign(name: str, start: bytes, suffix: str) -> None:
    for opening, kind, fix in _FORMATS:
        if re.match(opening, start):
            raise NotTriples(f"{name}: {kind} is a format that is not read. {fix}.")
    if suffix in _SUFFIXES:
        raise NotTriples(f"{name}: {_SUFFIXES[suffix]} is a format that is not read. {_TO_RDF}.")
