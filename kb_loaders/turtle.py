"""N-Triples, N-Quads and Turtle, a statement at a time.

A line that is one whole statement is read here, because a strict parser refuses or alters some of YAGO's
names. Anything else is gathered until its full stop and handed to one, so a bad statement spoils only itself.
"""

import re

from .filters import Filters
from .limits import LINE_LENGTH
from .names import YAGO
from .rdf import parse_turtle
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
DIRECTIVE = re.compile(r"\s*+@?(?:prefix\s*+[^\s:,;]*+:\s*+<|base\s*+<|version\s*+[\"']1\.)", re.IGNORECASE)
_RELATIVE = re.compile(r"<(?![A-Za-z][A-Za-z0-9+.-]*+:)")
# Without a base of its own a file may be YAGO's, whose names are taken as they stand unless they are paths.
_PATH = re.compile(r"<(?:[#>]|\.\.?/)")
OPENING = re.compile(rf"\s*+{_NODE}\s++(?:{_NODE}|a)\s")
_REIFYING = re.compile(rf"{_NODE}\s*+{_NODE}\s*+<<")

_INERT = re.compile(r'''"""|\'\'\'|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|<[^<>\s]*+>|\\.|#.*''')
_USED_PREFIX = re.compile(r"(?<![\w.:-])((?:[^\W\d_][\w.-]*+)?)(?<!\.):")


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
        if not line.strip() or line[0] == "#" or line.startswith("VERSION"):
            return None
        if ">>" in line and (line.startswith("<<") or _REIFYING.match(line)):
            return META
        raise BadRow("not a subject, predicate and object with a full stop")


def _is_annotation(line: str) -> bool:
    """Whether the line is one statement about another."""
    syntax = syntax_of(line)[0].rstrip() if "<<" in line else ""
    is_one = syntax.endswith(".") and not re.search(r"[;,]|\.\s", syntax.rpartition(">>")[2])
    return is_one and syntax.count(">>") == 1 and line.startswith("<<")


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
        if not self._held:
            match = _STATEMENT.fullmatch(line)
            if match and not (_PATH if self._statements.base is YAGO else _RELATIVE).search(line):
                return self._statements.read(*match.groups())
            if _is_annotation(line):
                return META
            return self._gather(line) if line.strip() else None
        if not (_STATEMENT.fullmatch(line) or DIRECTIVE.match(line)):
            return self._gather(line)
        # Neither can continue a statement, so the held one has ended.
        held = self.end()
        try:
            return [held, self.row(line)]
        except BadRow as error:
            return [held, error]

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
        return self._parse("not valid Turtle", 1)

    def _parse(self, fault: str, lines_ahead: int) -> Outcome:
        document = "\n".join(self._held)
        prefixes = self._prefixes.union(name for name in self._statements.prefixes if f"{name}:" in document)
        lines = self._take()
        try:
            return parse_turtle(document, self._statements, prefixes)
        except BadRow:
            return BadRow(fault, len(lines) - lines_ahead)

    def _take(self) -> list[str]:
        lines = self._held
        self._held, self._held_length, self._prefixes, self._open_quote = [], 0, set(), ""
        return lines

    def end(self) -> Outcome:
        # What is held is sound if it ends with a directive in the style that has no full stop.
        return self._parse("a statement has no full stop", 0) if self._held else None
