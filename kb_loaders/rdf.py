"""Parses RDF's syntaxes into triples.

A line that is one whole triple is matched here, because a strict parser refuses or alters some of YAGO's names.
Other Turtle goes to pyoxigraph a statement at a time, so that it streams and an error loses one statement.
RDF/XML, JSON-LD, TriX and N3 go to rdflib whole.
"""

import json
import logging
import re
import warnings
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from .model import MAX_LINE_LENGTH, BadRow, Parsed, Skip, attempt
from .names import YAGO
from .triples import TripleMapper

_IRI = r"<[^<>\t]*+>"
_PREFIXED = r"[\w.-]*+:(?:[^\s<>\"'()\[\]{},;#\\.]++|\\.|\.++(?=[^\s#]))*+"
_NODE = rf"(?:{_IRI}|{_PREFIXED})"
_LITERAL = rf'"(?:[^"\\]++|\\.)*+"(?:@[A-Za-z0-9-]++|\^\^{_NODE})?'
_NUMBER = r"[-+]?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false"
_TRIPLE = rf"\s*+({_NODE})\s*+({_NODE}|a(?=\s))\s*+({_NODE}|{_LITERAL}|{_NUMBER})\s*+"
_END = r"\.\s*+(?:#.*)?"

_STATEMENT = re.compile(_TRIPLE + _END)
QUAD = re.compile(rf"{_TRIPLE}(?:{_NODE}\s*+)?{_END}")
DIRECTIVE = re.compile(r"\s*+@?(?:prefix\s*+[^\s:,;]*+:\s*+<|base\s*+<|version\s*+[\"']1\.)", re.IGNORECASE)
_RELATIVE = re.compile(r"<(?![A-Za-z][A-Za-z0-9+.-]*+:)")
# Without a base of its own a file may be YAGO's, whose names are taken as they stand unless they are paths.
_PATH = re.compile(r"<(?:[#>]|\.\.?/)")
SUBJECT_PREDICATE = re.compile(rf"\s*+{_NODE}\s++(?:{_NODE}|a)\s")
_REIFYING = re.compile(rf"{_NODE}\s*+{_NODE}\s*+<<")

_NOT_SYNTAX = re.compile(r'''"""|\'\'\'|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|<[^<>\s]*+>|\\.|#.*''')
_USED_PREFIX = re.compile(r"(?<![\w.:-])((?:[^\W\d_][\w.-]*+)?)(?<!\.):")
_SHORT_ENTITY = re.compile(r"""<!ENTITY\s++[\w.-]++\s++(?:"[^"&<]{0,200}"|'[^'&<]{0,200}')\s*+>""")
_REIFIES = "http://www.w3.org/1999/02/22-rdf-syntax-ns#reifies"
_MAX_NESTING = 100


def syntax_of(line: str, open_quote: str = "") -> tuple[str, str]:
    """The line with strings, IRIs and comments blanked, and the long quote that it leaves open, if any."""
    parts: list[str] = []
    at = 0
    while True:
        if open_quote:
            close = re.compile(rf"(?:\\.|(?!{open_quote}).)*+{open_quote}").match(line, at)
            if not close:
                return "".join(parts), open_quote
            at, open_quote = close.end(), ""
        token = _NOT_SYNTAX.search(line, at)
        if not token:
            return "".join(parts) + line[at:], ""
        parts.append(line[at : token.start()] + (" " if token[0][0] == "#" else " ~ "))
        at = token.end()
        if token[0] in ('"""', "'''"):
            open_quote = token[0]


def ntriples_line(mapper: TripleMapper, line: str) -> Parsed:
    line = line.lstrip("\ufeff \t")
    if match := QUAD.fullmatch(line):
        return mapper.map(*match.groups())
    if not line.strip() or line[0] == "#" or line.startswith("VERSION"):
        return None
    if ">>" in line and (line.startswith("<<") or _REIFYING.match(line)):
        return Skip.META
    raise BadRow("not a subject, predicate and object with a full stop")


def _is_annotation(line: str) -> bool:
    """Whether the line is one statement about another."""
    syntax = syntax_of(line)[0].rstrip() if "<<" in line else ""
    is_one = syntax.endswith(".") and not re.search(r"[;,]|\.\s", syntax.rpartition(">>")[2])
    return is_one and syntax.count(">>") == 1 and line.startswith("<<")


class Turtle:
    """Buffers lines until the full stop that ends their statement."""

    def __init__(self, mapper: TripleMapper) -> None:
        self._mapper = mapper
        self._reset()

    def _reset(self) -> None:
        self._lines: list[str] = []
        self._length = 0
        self._prefixes: set[str] = set()
        self._open_quote = ""

    def parse(self, line: str) -> Parsed:
        if self._open_quote:
            return self._append(line)
        line = line.lstrip("\ufeff \t")
        if not line or line[0] == "#":
            return self._append("") if self._lines else None
        match = _STATEMENT.fullmatch(line)
        if self._lines:
            # Neither can continue a statement, so the buffered one has ended.
            is_new = match or DIRECTIVE.match(line)
            return [self.flush(), attempt(self.parse, line)] if is_new else self._append(line)
        if match and not (_PATH if self._mapper.base == YAGO else _RELATIVE).search(line):
            return self._mapper.map(*match.groups())
        if _is_annotation(line):
            return Skip.META
        return self._append(line) if line.strip() else None

    def flush(self) -> Parsed:
        # The buffer is valid if it ends with a SPARQL-style directive, which has no full stop.
        return self._parse_buffer("a statement has no full stop", len(self._lines)) if self._lines else None

    def _append(self, line: str) -> Parsed:
        syntax, self._open_quote = syntax_of(line, self._open_quote)
        lines_back = len(self._lines)
        self._lines.append(line)
        self._length += len(line) + 1
        self._prefixes.update(_USED_PREFIX.findall(syntax))
        if self._length > MAX_LINE_LENGTH:
            self._reset()
            return BadRow(f"a statement is longer than {MAX_LINE_LENGTH:,} characters", lines_back)
        if self._open_quote or not syntax.rstrip().endswith("."):
            return None
        return self._parse_buffer("not valid Turtle", lines_back)

    def _parse_buffer(self, error: str, lines_back: int) -> Parsed:
        document = "\n".join(self._lines)
        prefixes = self._prefixes.union(name for name in self._mapper.prefixes if f"{name}:" in document)
        self._reset()
        try:
            return _parse_trig(document, self._mapper, prefixes)
        except BadRow:
            return BadRow(error, lines_back)


def _parse_trig(document: str, mapper: TripleMapper, prefixes: Iterable[str] = ()) -> list[Parsed]:
    """Turtle or TriG 1.2, under the base and those `prefixes` that were declared above it."""
    import pyoxigraph as ox

    # The parser overflows its stack on statements about statements, thousands deep.
    steps = (1 if bracket == "<<" else -1 for bracket in re.findall("<<|>>", document))
    if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > _MAX_NESTING:
        raise BadRow(f"statements are nested more than {_MAX_NESTING} deep")
    header = "".join(f"PREFIX {prefix}: <{mapper.namespace(prefix)}> " for prefix in prefixes)
    try:
        parser = ox.parse(header + document, ox.RdfFormat.TRIG, base_iri=mapper.base, lenient=True)
        quads = list(parser)
    except (SyntaxError, ValueError) as error:
        raise BadRow(" ".join(str(error).split())[:200]) from None
    mapper.declare(parser.prefixes, parser.base_iri or mapper.base)
    reifiers = {quad.subject for quad in quads if quad.predicate.value == _REIFIES}

    def term(node: ox.NamedNode | ox.BlankNode | ox.Literal) -> str:
        if isinstance(node, ox.Literal):
            return _quoted(node.value, node.language)
        return f"_:{node.value}" if isinstance(node, ox.BlankNode) else f"<{node.value}>"

    def terms(quad: ox.Quad) -> tuple[str, str, str] | Skip:
        subject, value = quad.subject, quad.object
        if subject in reifiers or isinstance(subject, ox.Triple) or isinstance(value, ox.Triple):
            return Skip.META
        return term(subject), term(quad.predicate), term(value)

    return mapper.map_all([terms(quad) for quad in quads])


def parse_document(document: str, syntax: str, mapper: TripleMapper) -> list[Parsed]:
    """Raise BadRow if the document as a whole is unreadable."""
    if syntax == "trig":
        return _parse_trig(document, mapper)
    import rdflib
    from rdflib.plugins.stores.memory import Memory

    triples: list[tuple[Any, Any, Any]] = []

    class ListStore(Memory):
        """Keeps the file's order, and builds no index."""

        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            if not quoted:
                triples.append(triple)

    def term(node: object) -> str:
        if isinstance(node, rdflib.Literal):
            return _quoted(str(node), node.language)
        return f"_:{node}" if isinstance(node, rdflib.BNode) else f"<{node}>"

    def terms(triple: tuple[Any, Any, Any]) -> tuple[str, str, str] | Skip:
        if not all(isinstance(node, rdflib.URIRef | rdflib.Literal | rdflib.BNode) for node in triple):
            return Skip.SCHEMA  # N3's variables and formulas
        return term(triple[0]), term(triple[1]), term(triple[2])

    # rdflib logs a traceback for each odd date or IRI, and none of them matters here.
    logger = logging.getLogger("rdflib")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        if syntax == "json-ld":
            _check_json_ld(json.loads(document))
        if syntax in ("xml", "trix"):
            _check_xml_entities(document)
        with warnings.catch_warnings(action="ignore"):
            graph = rdflib.Graph(ListStore(), bind_namespaces="none")
            graph.parse(data=document, format=syntax, publicID=mapper.base)
    except Exception as error:  # rdflib's parsers fail with anything from IndexError to SAXException
        raise BadRow(" ".join(str(error).split())[:200] or type(error).__name__) from None
    finally:
        logger.setLevel(level)
    return mapper.map_all([terms(triple) for triple in triples])


def _quoted(text: str, language: str | None) -> str:
    text = text.replace("\\", "\\\\")
    return f'"{text}"@{language}' if language else f'"{text}"'


def _check_json_ld(value: object, is_context: bool = False) -> None:
    """rdflib would fetch an outside context from any address or path, and drop a badly tagged value silently."""
    if isinstance(value, str) and is_context:
        raise BadRow(f"its context {value[:100]!r} lies outside the file and is not fetched; put it inline")
    if isinstance(value, list):
        for item in value:
            _check_json_ld(item, is_context)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "@language" and isinstance(item, str) and " " in item:
                raise BadRow(f"the language tag {item[:30]!r} has a space in it; write it as 'en'")
            _check_json_ld(item, key in ("@context", "@import"))


def _check_xml_entities(document: str) -> None:
    """Ontologies use entities to shorten namespaces. Nested or long ones turn a small file into gigabytes."""
    if len(_SHORT_ENTITY.findall(document)) != document.count("<!ENTITY"):
        raise BadRow("it declares an XML entity that refers to another, to a file, or to a long text")
