"""HTML in which a comment before each piece of text gives its place in the source, as lxml keeps none."""

import re
from collections.abc import Callable
from html import escape, unescape

from ..errors import InputError
from . import formulas, limits
from .places import Span, Trace

IGNORE = "ignore"
# The start and end in the source, and the length of the text that follows.
MARKER = re.compile(r"([0-9]{1,9}) ([0-9]{1,9}) ([0-9]{1,9})")

_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+"""
_TOKEN = re.compile(
    r"(?P<entity>&#?[0-9A-Za-z]{1,32};?)"
    r"|<!--(?:-?>|(?P<comment>.*?)(?:--!?>|\Z))"
    rf"|<(?P<raw>script|style|title|textarea|iframe|noembed|noframes)(?![^\s/>]){_ATTRIBUTES}"
    r"(?:(?<=/)>|.*?(?:</(?P=raw)(?![^\s/>])[^>]*+>?|\Z))"
    rf"|<(?P<closes>/?)(?P<tag>[a-z][^\s/>]*+){_ATTRIBUTES}(?:>|(?P<cut>))"
    r"|<[!?/][^>]*+>?"
    r"|(?P<space>[ \t\r\n\f\0]++)"
    r"|(?P<text>.[^<&\r\n\0]*+)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
_TEX_SCRIPT = re.compile(r"""<script[^>]*type=["']math/tex["']""")
_DIRECTIVE = re.compile(
    r"\s*coherence[-:\s]+(?:(?P<on>on|enable|(?:ignore|disable)[-\s]end)|(?P<file>(?:ignore|disable)[-\s]file)"
    r"|(?P<off>off|disable|(?:ignore|disable)[-\s]start)|(?P<next>ignore|(?:ignore|disable)-next(?:-\w+)?))"
    r"(?![\w-])(?:\s*$|\s*[:(]|\s+[-–—])",
    re.IGNORECASE,
)
# Browsers show what follows a stray </html>; libxml2 would drop it.
_FRAME = frozenset({"html", "head", "body", "frameset", "plaintext", "xmp"})
_CODE = frozenset({"pre", "code", "samp", "kbd"})
_VOID = frozenset({"br", "wbr", "img", "input", "meta", "link", "source", "track", "embed", "area", "col"})


def names(*lists: str) -> frozenset[str]:
    return frozenset(" ".join(lists).split())


BLOCKS = names(
    "h1 h2 h3 h4 h5 h6 hgroup summary dt header hr pre figure figcaption caption nav footer aside address",
    "menu dialog legend main article section div p blockquote ul ol li dl dd table thead tbody tfoot tr td",
    "th form fieldset details center",
)


class Marked:
    """Writes the HTML. On the way it notes the span of each inline element, and the comments meant for us."""

    def __init__(self, source: str, *, notes_markup: bool = True) -> None:
        self._source = source
        self._notes_markup = notes_markup
        self._parts = ["<html><body>"]
        self._pieces = 0
        self._open: list[tuple[str, int]] = []
        self._markup: list[Span] = []
        self._ignored: list[Span] = []
        self._off: int | None = None
        self._code_depth = 0

    def html(self) -> str:
        return "".join(self._parts)

    def trace(self) -> Trace:
        self._end_block()
        ignored = self._ignored if self._off is None else [*self._ignored, (self._off, len(self._source))]
        markup = tuple(sorted(self._markup)) if self._notes_markup else None
        return Trace(self._source, ignored=tuple(ignored), markup=markup)

    def raw(self, markup: str) -> None:
        """Markup that holds no prose and stands nowhere in the source."""
        self._parts.append(markup)

    def text(self, text: str, start: int, end: int) -> None:
        # lxml would turn a return into a line feed, and may drop a form feed.
        text = text.replace("\r", " ").replace("\f", " ")
        self._pieces += 1
        if self._pieces > limits.TEXT_PIECES:
            raise InputError(f"it has more than {limits.TEXT_PIECES:,} lines and pieces of text. Split it.")
        self._parts.append(f"<!--{start} {end} {len(text)}-->{escape(text, quote=False)}")

    def omit(self) -> None:
        """Stands for something left out of a sentence."""
        self._parts.append("<del></del>")

    def formula(self) -> None:
        """Stands for a displayed formula."""
        self._parts.append("<div class=math></div>")

    def inline(self, start: int, end: int) -> None:
        """Notes markup that must move whole, or not at all."""
        self._markup.append((start, end))

    def tag(self, markup: str, name: str, start: int, end: int) -> None:
        self._parts.append(markup)
        closes = markup.startswith("</")
        if name in _CODE:
            self._code_depth = max(self._code_depth + (-1 if closes else 1), 0)
        if name in BLOCKS:
            self._end_block()
        elif closes:
            # Tags closed out of order leave the others open.
            is_paired = bool(self._open) and self._open[-1][0] == name
            self.inline(self._open.pop()[1] if is_paired else start, end)
        elif name not in _VOID and not markup.endswith("/>"):
            self._open.append((name, start))
        elif name != "br":
            self.inline(start, end)

    def comment(self, words: str, start: int) -> None:
        directive = None if self._code_depth else _DIRECTIVE.match(words)
        match directive and directive.lastgroup:
            case "next":
                self._parts.append(f"<!--{IGNORE}-->")
            case "file":
                self._ignored.append((0, len(self._source)))
            case "off" if self._off is None:
                self._off = start
            case "on" if self._off is not None:
                self._ignored.append((self._off, start))
                self._off = None

    def feed(self, markup: str, at: Callable[[int], int] = int, shift: int = 0) -> None:
        """Adds HTML as it was written. `at` turns an offset in `markup`, plus `shift`, into one in the source."""
        for token in _TOKEN.finditer(markup):
            if token["space"]:
                self._parts.append(" " * bool(token[0].strip("\0")))
                continue
            start = at(shift + token.start())
            if token["text"] or token["entity"]:
                self.text(unescape(token[0]), start, start + len(token[0]))
            elif token["raw"] and _TEX_SCRIPT.match(token[0]):
                # MathJax keeps an inline formula in a script.
                tex = token[0].partition(">")[2].rpartition("<")[0]
                self.text(formulas.from_tex(tex), start, at(shift + token.end() - 1) + 1)
            elif token["comment"]:
                self.comment(token["comment"], start)
            elif token["tag"] and token["cut"] is None and token["tag"].lower() not in _FRAME:
                self.tag(token[0], token["tag"].lower(), start, at(shift + token.end() - 1) + 1)

    def _end_block(self) -> None:
        # What is never closed runs on.
        self._markup += [(start, len(self._source) + 1) for _, start in self._open]
        self._open.clear()
