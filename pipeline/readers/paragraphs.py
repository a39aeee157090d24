"""What counts as prose in a formatted document: one rule for every format."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ..runtime import cancellation
from . import limits
from .model import Heading, Prose
from .places import NOWHERE, OffsetMap, Span, Trace
from .prose import ends_sentence

log = logging.getLogger("coherence")

_WORDS_OR_SPACE = re.compile(r"([^ \t\r\n\f]++(?: [^ \t\r\n\f]++)*+)|[ \t\r\n\f]+")
_CLINGS = re.compile(r"[.,;:!?)](?!\w)")
# The level of a bold line that stands in for a heading.
LOWEST_LEVEL = 6


class Piece(NamedTuple):
    """Some text, and the span of the source that it came from, if any."""

    text: str
    start: int = -1
    end: int = -1

    def cut(self, first: int, last: int) -> "Piece":
        if self.end - self.start != len(self.text):
            return Piece(self.text[first:last], self.start, self.end)
        return Piece(self.text[first:last], self.start + first, self.start + last)


LINE_BREAK = Piece("\n")
# The end of a line of source. Two of them, around something left out, do not make a blank line.
SOFT_BREAK = Piece("\n")
# Something left out, which takes the space before it along if punctuation follows.
OMITTED = Piece("")


def collapsed(pieces: Iterable[Piece]) -> list[Piece]:
    """With white space as a browser shows it: only `LINE_BREAK` and `SOFT_BREAK` break a line."""
    kept: list[Piece] = []
    gap, follows_omission = "", False
    for piece in pieces:
        follows_omission |= piece is OMITTED
        if piece is LINE_BREAK or piece is SOFT_BREAK:
            gap = gap.strip(" ") + "\n" * (piece is LINE_BREAK or "\n" not in gap)
            continue
        for found in _WORDS_OR_SPACE.finditer(piece.text):
            if not found[1]:
                gap = gap or " "
                continue
            if follows_omission and kept and _CLINGS.match(found[1]):
                kept[-1] = kept[-1].cut(0, len(kept[-1].text.rstrip()))
            elif gap:
                kept.append(Piece(gap))
            kept.append(piece.cut(*found.span()))
            gap, follows_omission = "", False
    return kept


class Paragraphs:
    """Gathers a document's prose into plain text, with a blank line between paragraphs."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._kept: list[tuple[str, str]] = []  # each paragraph, after the gap before it
        self._sections: set[int] = set()
        self._headings: list[Heading] = []
        self._map = OffsetMap()
        self._ignored: list[Span] = []
        self._ignores_next = self._follows_formula = False
        self._characters = 0
        self._in_tables = 0

    def add(self, pieces: Sequence[Piece], *, is_item: bool = False, is_bold: bool = False) -> None:
        """A list item, or a line all in bold as a makeshift heading is, counts only if it is a sentence."""
        cancellation.checkpoint()
        whole = "".join(piece.text for piece in pieces)
        if not (text := whole.strip()):
            return
        if ends_sentence(text) or not (is_item or is_bold):
            self._keep(text, pieces, len(whole) - len(whole.lstrip()))
        elif not is_item:
            self.skip_heading(text, LOWEST_LEVEL)
        self._ignores_next = self._follows_formula = False

    def ignore_next(self) -> None:
        self._ignores_next = True

    def skip_heading(self, text: str = "", level: int = 1) -> None:
        """Begins a section. With no text, it is a rule."""
        self._sections.add(self._offset())
        if words := " ".join(text.split()):
            self._headings.append(Heading(self._offset(), words, level))

    def skip_formula(self) -> None:
        """A displayed formula cuts its sentence in two, and the halves are joined up."""
        self._follows_formula = self._offset() not in self._sections

    def skip_table(self, characters: int) -> None:
        self._in_tables += characters

    def prose(self, trace: Trace = NOWHERE) -> Prose:
        """`trace` says what the pieces' spans are spans of."""
        if self._in_tables > self._characters:
            log.warning("Most of the text in %s is in tables, which are not scored.", self._name)
        trace = replace(trace, maps=(self._map,), ignored=(*trace.ignored, *self._ignored))
        return Prose(
            "".join(chain.from_iterable(self._kept)),
            trace,
            tuple(sorted(self._sections)),
            tuple(self._headings),
        )

    def _offset(self) -> int:
        return self._characters + 2 * len(self._kept)

    def _keep(self, text: str, pieces: Sequence[Piece], indent: int) -> None:
        limits.check_document(self._characters + len(text))
        offset, at = self._offset(), -indent
        for piece in pieces:
            first, last = max(-at, 0), min(len(text) - at, len(piece.text))
            if piece.start >= 0 and first < last:
                self._map.add(offset + at + first, last - first, *piece.cut(first, last)[1:])
            at += len(piece.text)
        if self._ignores_next:
            self._ignored.append((self._map.span(offset)[0], self._map.span(offset + len(text) - 1)[1]))
        self._characters += len(text)
        runs_on = self._follows_formula and self._kept and text[0].islower()
        gap = " \n" if runs_on and not ends_sentence(self._kept[-1][1]) else "\n\n"
        self._kept.append((gap if self._kept else "", text))
