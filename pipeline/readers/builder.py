"""What counts as prose in a formatted document: the rules for paragraphs, headings and math in every format."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ..runtime import cancellation
from .passage import Heading, OffsetMap, Prose, SourceMap, Span
from .streams import check_document
from .text import count_words, ends_sentence

if TYPE_CHECKING:
    from lxml.etree import _Element

# Without a handler, its warnings on unknown commands would be printed.
logging.getLogger("pylatexenc").addHandler(logging.NullHandler())

# The level of a bold line that stands in for a heading.
LOWEST_LEVEL = 6
# Pandoc's rule, which leaves `$5 and $6` alone.
INLINE_MATH = r"(?<![\\$\w])\$(?P<math>[^\s$](?:[^$]{0,400}?[^\s$\\])??)\$(?![\w$])"
_MAX_TEX_CHARACTERS = 1_000
_TEX = re.compile(r"[\\{~]")
_OPERATORS = {"msup": "^", "msub": "_", "msubsup": "_^", "mfrac": "/", "munderover": "_^", "munder": "_"}
_TEMPLATES = {"sup": "^{}", "sub": "_{}", "den": "/{}", "msqrt": "√({})", "rad": "√({})"}
_HIDDEN_MATH = frozenset({"annotation", "annotation-xml", "mphantom", "del", "deg"})
_FOOTNOTE_MARK = re.compile(r"[\[(]?[0-9*†‡§][-–,0-9*†‡§ ]*[\])]?")
_NUMBER = re.compile(r"[-−–]?[0-9]+")
_EXPONENT_BASE = re.compile(
    r"(?:(?<![^\W\d_])(?!(?:it|is|us|so|be|do|go|me|he|up|on|in|to|of|al|UK|US|EU)$)[^\W\d_]{1,2}"
    r"|(?<![0-9])[0-9]{1,3})\)?$"
)


class TextRun(NamedTuple):
    """Some text, and the span of the source that it came from, if any."""

    text: str
    start: int = -1
    end: int = -1

    def cut(self, first: int, last: int) -> "TextRun":
        if self.end - self.start != len(self.text):
            return TextRun(self.text[first:last], self.start, self.end)
        return TextRun(self.text[first:last], self.start + first, self.start + last)


class ProseBuilder:
    """Collects a document's prose as plain text, with a blank line between paragraphs."""

    def __init__(self) -> None:
        self._parts: list[str] = []  # paragraphs, and the gaps between them
        self._offset = 0  # of the next paragraph
        self._sections: set[int] = set()
        self._headings: list[Heading] = []
        self._items: list[int] = []
        self._map = OffsetMap()
        self._ignored: list[Span] = []
        self._follows_formula = False
        self._skipped: list[int] = []
        self.ignore_next = False

    def add(self, runs: Sequence[TextRun], *, is_item: bool = False, is_bold: bool = False) -> None:
        """An all-bold line that is neither a sentence nor a list item is a heading."""
        cancellation.checkpoint()
        whole = "".join(run.text for run in runs)
        if not (text := whole.strip()):
            return
        if is_item:
            self._items.append(self._offset)
        if is_bold and not is_item and not ends_sentence(text):
            self.heading(text, LOWEST_LEVEL)
        else:
            self._keep(text, runs, len(whole) - len(whole.lstrip()))
        self.ignore_next = self._follows_formula = False

    def heading(self, text: str = "", level: int = 1) -> None:
        """Begins a section. With no text, it is a horizontal rule."""
        self._sections.add(self._offset)
        if words := " ".join(text.split()):
            self._headings.append(Heading(self._offset, words, level))

    def display_math(self) -> None:
        """A displayed formula is left out, and the halves of its sentence are joined."""
        self._follows_formula = self._offset not in self._sections

    def skip(self, text: str) -> None:
        """A table or a code block is left out, and counted unless it is empty."""
        if text.strip():
            self._skipped.append(count_words(text))

    def build(self, source_map: SourceMap) -> Prose:
        """`source_map` says what the runs' spans refer to."""
        source_map = replace(source_map, maps=(self._map,), ignored=(*source_map.ignored, *self._ignored))
        content = "".join(self._parts[1:])
        layout = tuple(sorted(self._sections)), tuple(self._headings), tuple(self._items)
        return Prose(content, source_map, *layout, skipped=tuple(self._skipped))

    def _keep(self, text: str, runs: Sequence[TextRun], indent: int) -> None:
        check_document(self._offset + len(text))
        offset, at = self._offset, -indent
        for run in runs:
            first, last = max(-at, 0), min(len(text) - at, len(run.text))
            if run.start >= 0:
                self._map.add(offset + at + first, last - first, *run.cut(first, last)[1:])
            at += len(run.text)
        if self.ignore_next:
            self._ignored.append((self._map.span(offset)[0], self._map.span(offset + len(text) - 1)[1]))
        continues = self._follows_formula and self._parts and text[0].islower()
        self._parts += " \n" if continues and not ends_sentence(self._parts[-1]) else "\n\n", text
        self._offset += len(text) + 2


def tex_to_text(tex: str) -> str:
    """Inline TeX as plain text."""
    if _TEX.search(tex) and len(tex) <= _MAX_TEX_CHARACTERS:
        convert = _converter()
        # It raises many kinds of error on invalid TeX, which then stays as it was written.
        with suppress(Exception):
            tex = convert(tex)
    return " ".join(tex.split())


@cache
def _converter() -> Callable[[str], str]:
    from pylatexenc.latex2text import LatexNodes2Text
    from pylatexenc.latexwalker import get_default_latex_context_db

    converter = LatexNodes2Text(strict_latex_spaces=False)
    return partial(converter.latex_to_text, latex_context=get_default_latex_context_db())


def math_to_text(element: "_Element") -> str:
    """MathML or a Word equation (OMML) as plain text."""
    name = _local_name(element)
    if name in _HIDDEN_MATH or name.endswith("Pr"):
        return ""
    parts = [math_to_text(child) for child in element.iterchildren("*")]
    if not parts:
        return (element.text or "") + "".join(comment.tail or "" for comment in element)
    if name in _OPERATORS:
        return "".join(map(str.__add__, parts, [*_OPERATORS[name], *[""] * len(parts)]))
    if name == "d":
        inside = _setting(element, "sepChr", "|").join(filter(None, parts))
        return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
    text = _setting(element, "chr", "∫") * (name == "nary") + "".join(parts)
    return _TEMPLATES.get(name, "{}").format(text) if text else ""


def superscript(before: str, text: str) -> str:
    """How a superscript after `before` reads: nothing for a footnote mark, and `^2` for an exponent."""
    if _NUMBER.fullmatch(text) and _EXPONENT_BASE.search(before[-6:]):
        return f"^{text}"
    return "" if _FOOTNOTE_MARK.fullmatch(text.strip()) else text


def _local_name(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _setting(element: "_Element", name: str, default: str) -> str:
    found = element.find(f"*/{{*}}{name}")
    return default if found is None else "".join(found.values())
