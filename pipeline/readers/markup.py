"""The HTML that every markup language is converted to, so that all are read by the same rules.

lxml keeps no source positions, so a comment before each run of text gives its span.
"""

import re
from collections.abc import Callable
from html import escape, unescape

from .builder import tex_to_text
from .passage import SourceMap, Span
from .streams import check_limit
from .text import word_set

MAX_TEXT_RUNS = 1_000_000
IGNORE_COMMENT = "ignore"
# The start and end in the source, and the length of the text that follows.
POSITION_COMMENT = re.compile(r"([0-9]{1,9}) ([0-9]{1,9}) ([0-9]{1,9})")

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
_DROPPED_TAGS = frozenset({"html", "head", "body", "frameset", "plaintext", "xmp"})
_CODE = frozenset({"pre", "code", "samp", "kbd"})
_VOID = frozenset({"br", "wbr", "img", "input", "meta", "link", "source", "track", "embed", "area", "col"})
BLOCK_TAGS = word_set(
    "h1 h2 h3 h4 h5 h6 hgroup summary dt header hr pre figure figcaption caption nav footer aside address",
    "menu dialog legend main article section div p blockquote ul ol li dl dd table thead tbody tfoot tr td",
    "th form fieldset details center",
)
_LINE_OR_BREAK = re.compile(r"[^\r\n]+|\r\n?|\n")
_INLINE_TAGS = {"bold": "b", "link": "a href", "text": "span"}
_MAX_INLINE_DEPTH = 10


def enclosed(mark: str, group: str, closer: str | None = None) -> str:
    """A pattern for text between marks that stand at the edges of words, as in `*this*`."""
    opener, closer = re.escape(mark), re.escape(closer or mark)
    return rf"(?<![\w\\]){opener}(?P<{group}>\S(?:.{{0,1000}}?\S)??){closer}(?!\w)"


def braced(depth: int = 4) -> str:
    """A pattern for text in braces, which may hold more braces."""
    return rf"\{{(?:[^{{}}]++|{braced(depth - 1)})*+\}}" if depth > 1 else r"\{[^{}]*+\}"


def unix_newlines(text: str) -> str:
    """Pads each line end to its old length, so that offsets hold."""
    return text.replace("\r\r\n", "  \n").replace("\r\n", " \n").replace("\r", "\n")


class HtmlWriter:
    """Writes the HTML, and records the spans of inline elements and of `coherence-ignore` comments."""

    def __init__(self, source: str, *, tracks_markup: bool = True) -> None:
        self._source = source
        self._tracks_markup = tracks_markup
        self.parts = ["<html><body>"]
        self.skipped: list[str] = []  # tables and code blocks that are not in `parts`
        self._runs = 0
        self._open: list[tuple[str, int]] = []
        self._markup: list[Span] = []
        self._ignored: list[Span] = []
        self._off: int | None = None
        self._code_depth = 0

    def source_map(self) -> SourceMap:
        self._end_block()
        ignored = self._ignored if self._off is None else [*self._ignored, (self._off, len(self._source))]
        markup = tuple(sorted(self._markup)) if self._tracks_markup else None
        return SourceMap(self._source, ignored=tuple(ignored), markup=markup)

    def raw(self, markup: str) -> None:
        """Markup that holds no prose and has no position in the source."""
        self.parts.append(markup)

    def text(self, text: str, start: int, end: int) -> None:
        # lxml would turn a return into a line feed, and may drop a form feed.
        text = text.replace("\r", " ").replace("\f", " ")
        self._runs += 1
        check_limit(self._runs, MAX_TEXT_RUNS, "lines and pieces of text", "Split it.")
        self.parts.append(f"<!--{start} {end} {len(text)}-->{escape(text, quote=False)}")

    def lines(self, source: str, start: int, end: int) -> None:
        """Adds `source[start:end]`, which holds no markup."""
        for found in _LINE_OR_BREAK.finditer(source, start, end):
            if found[0][0] in "\r\n":
                self.raw("<br soft>")
            else:
                self.text(found[0], *found.span())

    def element(self, tag: str, inline: re.Pattern[str], source: str, span: Span, depth: int = 0) -> None:
        """Adds a span of `source` whose markup `inline` matches. Of a match only the named group is read.

        The group's name begins with `bold`, `link`, `text`, `code` or `math`.
        """
        start, end = span
        self.raw(f"<{tag}>")
        for found in inline.finditer(source, start, end):
            self.lines(source, start, found.start())
            kind, group = (found.lastgroup or "").partition("_")[0], found.span(found.lastgroup or 0)
            if kind in _INLINE_TAGS and depth < _MAX_INLINE_DEPTH:
                self.element(_INLINE_TAGS[kind], inline, source, group, depth + 1)
            elif kind == "math":
                self.text(tex_to_text(source[slice(*group)]), *group)
            elif kind:
                self.lines(source, *group)
            else:
                self.omit()
            start = found.end()
        self.lines(source, start, end)
        self.raw(f"</{tag.split()[0]}>")

    def omit(self) -> None:
        """A placeholder for something left out of a sentence."""
        self.parts.append("<del></del>")

    def display_math(self) -> None:
        """A placeholder for a displayed formula."""
        self.parts.append("<div class=math></div>")

    def inline(self, start: int, end: int) -> None:
        """Records inline markup, which reordering must not split."""
        self._markup.append((start, end))

    def tag(self, markup: str, name: str, start: int, end: int) -> None:
        self.parts.append(markup)
        closes = markup.startswith("</")
        if name in _CODE:
            self._code_depth = max(self._code_depth + (-1 if closes else 1), 0)
        if name in BLOCK_TAGS:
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
                self.parts.append(f"<!--{IGNORE_COMMENT}-->")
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
                self.parts.append(" " * bool(token[0].strip("\0")))
                continue
            start = at(shift + token.start())
            if token["text"] or token["entity"]:
                self.text(unescape(token[0]), start, start + len(token[0]))
            elif token["raw"] and _TEX_SCRIPT.match(token[0]):
                # MathJax keeps an inline formula in a script.
                tex = token[0].partition(">")[2].rpartition("<")[0]
                self.text(tex_to_text(tex), start, at(shift + token.end() - 1) + 1)
            elif token["comment"]:
                self.comment(token["comment"], start)
            elif token["tag"] and token["cut"] is None and token["tag"].lower() not in _DROPPED_TAGS:
                self.tag(token[0], token["tag"].lower(), start, at(shift + token.end() - 1) + 1)

    def _end_block(self) -> None:
        # An unclosed element runs to the end.
        self._markup += [(start, len(self._source) + 1) for _, start in self._open]
        self._open.clear()
