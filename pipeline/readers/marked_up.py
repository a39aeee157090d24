"""Inline markup of the light languages, told by one regular expression for each."""

import re

from . import formulas
from .marking import Marked

_WORDS = re.compile(r"[^\r\n]+|\r\n?|\n")
_DEEPEST = 10
_TAGS = {"bold": "b", "link": "a href", "text": "span"}


def enclosed(mark: str, group: str, closer: str | None = None) -> str:
    """A pattern for text between marks that stand at the edges of words, as in `*this*`."""
    opener, closer = re.escape(mark), re.escape(closer or mark)
    return rf"(?<![\w\\]){opener}(?P<{group}>\S(?:.{{0,1000}}?\S)??){closer}(?!\w)"


def braced(depth: int = 4) -> str:
    """A pattern for text in braces, which may hold more braces."""
    return rf"\{{(?:[^{{}}]++|{braced(depth - 1)})*+\}}" if depth > 1 else r"\{[^{}]*+\}"


def write_plain(marked: Marked, source: str, start: int, end: int) -> None:
    for found in _WORDS.finditer(source, start, end):
        if found[0][0] in "\r\n":
            marked.raw("<br soft>")
        else:
            marked.text(found[0], *found.span())


def write_inline(
    marked: Marked, pattern: re.Pattern[str], source: str, start: int, end: int, depth: int = 0
) -> None:
    """A match is left out but for its group, whose name begins with `bold`, `link`, `text`, `code` or `math`."""
    for found in pattern.finditer(source, start, end):
        write_plain(marked, source, start, found.start())
        kind, span = (found.lastgroup or "").partition("_")[0], found.span(found.lastgroup or 0)
        if kind in _TAGS and depth < _DEEPEST:
            marked.raw(f"<{_TAGS[kind]}>")
            write_inline(marked, pattern, source, *span, depth + 1)
            marked.raw(f"</{_TAGS[kind].split()[0]}>")
        elif kind == "math":
            marked.text(formulas.from_tex(source[slice(*span)]), *span)
        elif kind:
            write_plain(marked, source, *span)
        else:
            marked.omit()
        start = found.end()
    write_plain(marked, source, start, end)
