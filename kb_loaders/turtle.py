"""N-Triples, N-Quads and Turtle, a statement at a time.

A line that is one whole statement is read here, because rdflib is too slow for a release and refuses
or alters some of YAGO's names. Anything else is gathered until its full stop and handed to rdflib.
"""

import re

from .filters import Filters
from .limits import LINE_LENGTH
from .names import YAGO
from .rdf import parse
from .rows import META, BadRow, Outcome, RowReader
from .statements import Statements

_IRI = r"<[^<>\t]*+>"
_PREFIXED = r"[\w.-]*+:(?:[^\s<>\"'()\[\]{},;#\\.]++|\\.|\.++(?=[^\s#]))*+"
_NODE = rf"(?:{_IRI}|{_PREFIXED})"
_LITERAL = rf'"(?:[^"\\]++|\\.)*+"(?:@[A-Za-z0-9-]++|\^\^{_NODE})?'
_NUMBER = r"[-+]?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false"
_TRIPLE = rf"\s*+({_NODE})\s*+({_NODE}|a(?=\s))\s*+({_NODE}|{_LITERAL}|{_NUMBER})\s*+"
_END = r"\.\s*+(?:#.*)?"

_STATEMENT = re.compile(_TRIPLE + _END)
QUAD = re.compile(rf"{_TRIPLE}(?:{_NODE}\s*+)?{_END}")
DIRECTIVE = re.compile(
    rf"\s*+@?(?:prefix\s++([\w.-]*+):|base)\s*+<([^<>]*+)>\s*+(?:{_END}|#.*)?", re.IGNORECASE
)
OPENING = re.compile(rf"\s*+{_NODE}\s++(?:{_NODE}|a)\s")

_INERT = re.compile(r'''"""|\'\'\'|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|<[^<>\s]*+>|\\.|#.*''')
_USED_PREFIX = re.compile(r"(?<![\w.-])((?:[A-Za-z][\w.-]*+)?):")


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
        token = _INERT.search(line, at)
        if not token:
            return "".join(parts) + line[at:], ""
        parts.append(line[at : token.start()] + (" " if token[0][0] == "#" else " ~ "))
        at = token.end()
        if token[0] in ('"""', "'''"):
            open_quote = token[0]


class NTriples(RowReader):
    def __init__(self, filters: Filters) -> None:
        self._statements = Statements(filters)

    def row(self, line: str) -> Outcome:
        line = line.lstrip("\ufeff \t")
        if match := QUAD.fullmatch(line):
            return self._statements.read(*match.groups())
        if not line.strip() or line[0] == "#":
            return None
        if _is_annotation(line):
            return META
        raise BadRow("not a subject, predicate and object with a full stop")


def _is_annotation(line: str) -> bool:
    return line.startswith("<<") and ">>" in line


class Turtle(RowReader):
    def __init__(self, filters: Filters) -> None:
        self._statements = Statements(filters)
        self._held: list[str] = []
        self._held_length = 0
        self._prefixes: set[str] = set()
        self._open_quote = ""

    def row(self, line: str) -> Outcome:
        if self._open_quote:
            return self._gather(line)
        line = line.lstrip("\ufeff \t")
        if not line or line[0] == "#":
            return self._gather("") if self._held else None
        if match := _STATEMENT.fullmatch(line):
            if not self._held:
                return self._statements.read(*match.groups())
            # A whole statement cannot continue another, so the held one was cut short.
            try:
                outcome = self._statements.read(*match.groups())
            except BadRow as error:
                outcome = error
            return [self.end(), outcome]
        if match := DIRECTIVE.fullmatch(line):
            self._declare(match[1], match[2])
            return self.end()
        if not self._held and _is_annotation(line):
            return META
        return self._gather(line) if self._held or line.strip() else None

    def _declare(self, prefix: str | None, iri: str) -> None:
        if prefix is not None:
            self._statements.declare(prefix, iri)
        else:
            # YAGO's own base is recognised by identity, which is the cheapest test for every term.
            self._statements.base = YAGO if iri == YAGO else iri

    def _gather(self, line: str) -> Outcome:
        syntax, self._open_quote = syntax_of(line, self._open_quote)
        self._held.append(line)
        self._held_length += len(line) + 1
        self._prefixes.update(_USED_PREFIX.findall(syntax))
        if self._held_length > LINE_LENGTH:
            lines_back = len(self._take()) - 1
            return BadRow(f"a statement is longer than {LINE_LENGTH:,} characters", lines_back)
        if self._open_quote or not syntax.rstrip().endswith("."):
            return None
        statements = self._statements
        header = [f"@prefix {prefix}: <{statements.namespace(prefix)}> ." for prefix in self._prefixes]
        lines = self._take()
        try:
            return parse("\n".join(header + lines), "turtle", statements)
        except BadRow:
            return BadRow("not valid Turtle", len(lines) - 1)

    def _take(self) -> list[str]:
        lines = self._held
        self._held, self._held_length, self._prefixes, self._open_quote = [], 0, set(), ""
        return lines

    def end(self) -> Outcome:
        lines = self._take()
        return BadRow("a statement has no full stop", len(lines)) if lines else None
