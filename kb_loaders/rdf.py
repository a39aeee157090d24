"""RDF that needs a full parser. Each statement that it gives is judged like any other."""

import json
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import Any

from .rows import META, SCHEMA, BadRow, Outcome
from .statements import Statements

_SHORT_ENTITY = re.compile(r"""<!ENTITY\s++[\w.-]++\s++(?:"[^"&<]{0,200}"|'[^'&<]{0,200}')\s*+>""")
_REIFIES = "http://www.w3.org/1999/02/22-rdf-syntax-ns#reifies"
_DEEPEST = 100


def parse_turtle(document: str, statements: Statements, prefixes: Iterable[str] = ()) -> list[Outcome]:
    """Turtle or TriG 1.2, under the base and those `prefixes` that were declared above it."""
    import pyoxigraph as ox

    # The parser overflows its stack on statements about statements, thousands deep.
    steps = (1 if bracket == "<<" else -1 for bracket in re.findall("<<|>>", document))
    if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > _DEEPEST:
        raise BadRow(f"statements are nested more than {_DEEPEST} deep")
    header = "".join(f"PREFIX {prefix}: <{statements.namespace(prefix)}> " for prefix in prefixes)
    try:
        parser = ox.parse(header + document, ox.RdfFormat.TRIG, base_iri=statements.base, lenient=True)
        quads = list(parser)
    except (SyntaxError, ValueError) as error:
        raise BadRow(" ".join(str(error).split())[:200]) from None
    statements.declare(parser.prefixes, parser.base_iri or statements.base)
    reifiers = {quad.subject for quad in quads if quad.predicate.value == _REIFIES}

    def term(node: ox.NamedNode | ox.BlankNode | ox.Literal) -> str:
        if isinstance(node, ox.Literal):
            return _quoted(node.value, node.language)
        return f"_:{node.value}" if isinstance(node, ox.BlankNode) else f"<{node.value}>"

    def terms(quad: ox.Quad) -> tuple[str, str, str] | str:
        subject, value = quad.subject, quad.object
        if subject in reifiers or isinstance(subject, ox.Triple) or isinstance(value, ox.Triple):
            return META
        return term(subject), term(quad.predicate), term(value)

    return statements.read_all([terms(quad) for quad in quads])


def parse(document: str, syntax: str, statements: Statements) -> list[Outcome]:
    """Raise BadRow if the document as a whole is unreadable."""
    if syntax == "trig":
        return parse_turtle(document, statements)
    import rdflib

    store = _ordered_store()()
    try:
        if syntax == "json-ld":
            _check_json_ld(json.loads(document))
        if syntax in ("xml", "trix"):
            _refuse_growing_entities(document)
        with _quiet():
            graph = rdflib.Graph(store, bind_namespaces="none")
            graph.parse(data=document, format=syntax, publicID=statements.base)
    except BadRow:
        raise
    except Exception as error:  # rdflib's parsers fail with anything from IndexError to SAXException
        raise BadRow(" ".join(str(error).split())[:200] or type(error).__name__) from None
    return statements.read_all([_terms(triple) for triple in store.seen])


@cache
def _ordered_store() -> Any:
    from rdflib.plugins.stores.memory import Memory

    class OrderedStore(Memory):
        """Keeps statements in the file's order, and builds no index."""

        def __init__(self) -> None:
            super().__init__()
            self.seen: list[Any] = []

        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            if not quoted:
                self.seen.append(triple)

    return OrderedStore


def _terms(triple: tuple[Any, Any, Any]) -> tuple[str, str, str] | str:
    from rdflib import BNode, Literal, URIRef

    terms = []
    for node in triple:
        if isinstance(node, URIRef):
            terms.append(f"<{node}>")
        elif isinstance(node, Literal):
            terms.append(_quoted(str(node), node.language))
        elif isinstance(node, BNode):
            terms.append(f"_:{node}")
        else:
            return SCHEMA
    return terms[0], terms[1], terms[2]


def _quoted(text: str, language: str | None) -> str:
    text = text.replace("\\", "\\\\")
    return f'"{text}"@{language}' if language else f'"{text}"'


def _check_json_ld(value: object, is_context: bool = False) -> None:
    """rdflib would fetch an outside context from any address or path, and drop a badly tagged value unsaid."""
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


def _refuse_growing_entities(document: str) -> None:
    """Ontologies use entities to shorten namespaces. Nested or long ones turn a small file into gigabytes."""
    if len(_SHORT_ENTITY.findall(document)) != document.count("<!ENTITY"):
        raise BadRow("it declares an XML entity that refers to another, to a file, or to a long text")


@contextmanager
def _quiet() -> Iterator[None]:
    """rdflib logs a traceback for each odd date or IRI, and none of them matters here."""
    logger = logging.getLogger("rdflib")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
