"""Layout analysis for PDF: find the paragraphs, headings, captions and footnotes by font and position."""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import groupby, pairwise

from ..nlp.spacy_model import model_path
from .builder import LOWEST_LEVEL, ProseBuilder, TextRun
from .passage import Prose, SourceMap
from .text import ends_sentence, starts_item

log = logging.getLogger("coherence")

_MARGIN = 0.1
# As fractions of the body's font size.
_SMALL, _LARGE = 0.92, 1.25
# In lower-case words: the minimum for a lead-in, for running text, and for a paragraph.
_LEAD_IN_WORDS, _RUNNING_WORDS, _PARAGRAPH_WORDS = 2, 8, 15
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_][a-z]{2,}(?![^\s.,;:!?])")
_RELATION = re.compile("[=<>≤≥≠≈≡∼∝∈→]")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_CAPTION = re.compile(
    r"(?i:(?:supplementary |extended data )?(?:fig(?:ure)?|tab(?:le)?|exhibit|chart|plate|listing|algorithm"
    r"|scheme|box|map|photo|illustration|graph|diagram))\.? ?(?:[A-Z]?[-.]?\d+(?:[-.–]\d+)*[a-z]?|[IVX]+)"
    r"(?:[.:](?!\d)| ?[|—–]| - |$| (?=[A-Z][a-z ]))"
)
_SUBSECTION = re.compile(r"(?:[0-9]{1,2}|[A-H])(?:\.[0-9]{1,2})+\.? [A-Z][a-z]")
_LEADER = re.compile(r"(?:\. ?){6}")
_INNER_STOP = re.compile(r"[a-z]{3}[.!?] [A-Z]")
_LETTER = re.compile(r"[^\W\d_]")
_REFERENCES = re.compile(r"[\dIVX. ]*(?:references|bibliography|works cited|literature cited)", re.IGNORECASE)
_YEAR = re.compile(r"\b(?:1[89]|20)\d\d")
_HYPHENATED_HEAD = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,40})[-\u2010]$")
_TAIL = re.compile(r"[^\W\d_]+")
_HYPHENATED = re.compile(r"\b([^\W\d_]+)[-\u2010]\n([^\W\d_]+)")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_SUFFIX = re.compile(r"(?:[ts]ion|ing|ment|ness|ture|[ae]nce|ity|ly|ed|ous|tive)s?")


@dataclass(frozen=True)
class Line:
    text: str
    page: int
    left: float
    width: float
    y: float  # 0 at the bottom of the page, 1 at the top
    size: float
    is_bold: bool
    is_monospaced: bool
    is_italic: bool = False
    has_footnote_mark: bool = False
    is_below_picture: bool = False


class _Kind(Enum):
    BODY = auto()
    HEADING = auto()
    # A caption or a footnote, which may interrupt a sentence.
    ASIDE = auto()
    # Cells, labels and formulas.
    OTHER = auto()


@dataclass
class _Block:
    lines: list[Line]
    kind: _Kind = _Kind.BODY
    leads_to_formula: bool = False

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def analyze_layout(lines: list[Line], name: str) -> Prose:
    builder = ProseBuilder()
    lines = _without_headers_and_footers(lines)
    layout = _Layout(lines) if lines else None
    blocks = _without_references(layout.blocks()) if layout else []
    for text in (*_tables(blocks), *(layout.listings if layout else ())):
        builder.skip(text)
    hyphens = _Dehyphenator("\n\n".join(block.text for block in blocks))
    sizes = {round(block.lines[0].size) for block in blocks if block.kind is _Kind.HEADING}
    lost = []
    for block in blocks:
        text, first = block.text, block.lines[0]
        if block.kind is _Kind.ASIDE or not _LETTER.search(text):
            continue
        if block.kind is _Kind.HEADING:
            builder.heading(text, min(sum(size >= round(first.size) for size in sizes), LOWEST_LEVEL))
            lost += [first] * (ends_sentence(text) and _lower_words(text) >= _RUNNING_WORDS)
        elif _is_prose(block):
            texts = [a[:-1] if hyphens.is_break(a, b) else f"{a}\n" for a, b in pairwise(text.split("\n"))]
            ends = zip([*texts, block.lines[-1].text], block.lines, strict=True)
            builder.add([TextRun(text, line.page, line.page) for text, line in ends])
        else:
            lost += [first] * (_lower_words(text) >= _RUNNING_WORDS)
    if lost:
        log.warning(
            "%s has %d passage(s) that were left out as headings, tables or formulas but may be prose, "
            "from %r on page %d. If they are, give the document in another format.",
            *(name, len(lost), lost[0].text[:60], lost[0].page),
        )
    return builder.build(SourceMap(is_paged=True))


def _tables(blocks: list[_Block]) -> Iterator[str]:
    """The text of each run of lines that are neither prose nor formulas. One such line alone is a label."""
    for is_cell, run in groupby(blocks, lambda b: b.kind in (_Kind.BODY, _Kind.OTHER) and not _is_prose(b)):
        cells = [line.text for block in run if not _is_formula(block.text) for line in block.lines]
        if is_cell and len(cells) > 1:
            yield "\n".join(cells)


class _Layout:
    """Groups lines into blocks, and classifies them against the body text's font, line width and spacing."""

    def __init__(self, lines: list[Line]) -> None:
        weights: Counter[tuple[float, bool, bool, bool]] = Counter()
        for line in lines:
            weights[line.size, line.is_bold, line.is_monospaced, line.is_italic] += len(line.text)
        [((self._size, self._is_bold, is_monospaced, self._is_italic), _)] = weights.most_common(1)
        runs = groupby(lines, lambda line: line.is_monospaced and not is_monospaced)
        self.listings = ["\n".join(line.text for line in run) for is_code, run in runs if is_code]
        without_code = (line for line in lines if is_monospaced or not line.is_monospaced)
        self._lines = [line for line in without_code if not _LEADER.search(line.text)]
        body = [line for line in lines if line.size == self._size]
        # The width of the line that the middle character is on: short cells and labels weigh little.
        remaining, self._line_width = sum(len(line.text) for line in body) / 2, 0.0
        for line in sorted(body, key=lambda line: line.width):
            if remaining > 0:
                remaining, self._line_width = remaining - len(line.text), line.width
        steps = Counter(
            round(a.y - b.y, 3)
            for a, b in pairwise(body)
            if a.page == b.page and b.text[0].islower() and 0 < a.y - b.y < 0.004 * a.size
        )
        self._line_spacing = max(steps, key=steps.__getitem__, default=0.0018 * self._size) / (
            self._size or 1
        )

    def blocks(self) -> list[_Block]:
        blocks: list[_Block] = []
        for line in self._lines:
            if blocks and self._continues_paragraph(blocks[-1].lines, line):
                blocks[-1].lines.append(line)
            else:
                blocks.append(_Block([line]))
        for block in blocks:
            block.kind = self._kind(block)
        self._mark_asides(blocks)
        return self._join_sentences(blocks)

    def _is_title(self, line: Line) -> bool:
        is_short = not ends_sentence(line.text) and len(line.text) < 60
        return line.size >= _LARGE * self._size or (line.is_bold and not self._is_bold and is_short)

    def _continues_paragraph(self, lines: list[Line], line: Line) -> bool:
        """Whether `line` is the next of the same paragraph, in the same column."""
        last = lines[-1]
        is_close = last.page == line.page and 0 < last.y - line.y < 1.25 * self._line_spacing * max(
            last.size, 1
        )
        is_cut = last.width > 0.9 * self._line_width and not ends_sentence(last.text)
        if (change := abs(last.size - line.size)) > 0.05 * last.size or last.page != line.page:
            # An address or a run-in heading, in a slightly smaller font, may fill most of a line.
            return is_close and is_cut and change < 0.12 * last.size and line.text[0].islower()
        if self._is_title(last) or self._is_title(line):
            # Bold words may fill a line within a paragraph.
            is_within = line.text[0].islower() or is_cut
            return is_close and (self._is_title(last) == self._is_title(line) or is_within)
        if _CAPTION.match(lines[0].text) and len(lines) == 1 and len(last.text) < 15:
            return is_close
        if _CAPTION.match(line.text):
            return is_close and last.width > 0.8 * self._line_width and not ends_sentence(last.text)
        if ends_sentence(last.text):
            indent = line.left - min(before.left for before in lines[-2:])
            is_indented = len(lines) > 1 and min(indent, abs(line.left - last.left)) > 0.8 * line.size
            starts_block = is_indented or starts_item(line.text)
            return is_close and last.width > 0.8 * self._line_width and not starts_block
        if last.width > 0.7 * self._line_width:
            # Tall symbols push lines apart.
            return -0.001 < last.y - line.y < 1.7 * self._line_spacing * last.size or _is_formula(line.text)
        # Narrow lines beside a picture.
        is_aligned = abs(last.left - line.left) < 3 * last.size
        is_mid_paragraph = line.text[0].islower() or len(lines) > 1
        return is_close and is_aligned and is_mid_paragraph and last.text.count(" ") >= 3

    def _kind(self, block: _Block) -> _Kind:
        first = block.lines[0]
        if _CAPTION.match(first.text) or (first.is_below_picture and self._is_small_or_italic(block)):
            return _Kind.ASIDE
        if all(map(self._is_title, block.lines)) and first.size >= _SMALL * self._size:
            return _Kind.HEADING
        if len(block.lines) <= 2 and _SUBSECTION.match(first.text) and not _is_prose(block):
            return _Kind.HEADING
        is_full = (
            block.lines[-1].width > 0.7 * self._line_width and _lower_words(block.text) >= _LEAD_IN_WORDS
        )
        return _Kind.BODY if is_full or _is_prose(block) else _Kind.OTHER

    def _is_small_or_italic(self, block: _Block) -> bool:
        is_italic = not self._is_italic and all(line.is_italic for line in block.lines)
        return is_italic or block.lines[0].size < _SMALL * self._size

    def _mark_asides(self, blocks: list[_Block]) -> None:
        """Footnotes, which have no body text below them in their column, and the titles of tables."""
        body = [block for block in blocks if block.kind is _Kind.BODY]
        for _, page in groupby(body, lambda block: block.lines[0].page):
            found = sorted(page, key=lambda block: block.lines[0].y)
            below: list[Line] = []
            has_body = any(block.lines[0].size >= _SMALL * self._size for block in found)
            for block in found:
                first = block.lines[0]
                is_small = first.size < _SMALL * self._size
                is_last = not any(
                    line.left < first.left + first.width and first.left < line.left + line.width
                    for line in below
                )
                if is_last and ((is_small and has_body and first.y < 0.5) or first.has_footnote_mark):
                    block.kind = _Kind.ASIDE
                elif not is_small:
                    below.append(max(block.lines, key=lambda line: line.width))
        for i, block in enumerate(blocks):
            if block.kind is _Kind.BODY and len(block.lines) <= 3 and self._is_small_or_italic(block):
                for cells in blocks[i + 1 : i + 3], blocks[max(i - 2, 0) : i]:
                    if len(cells) == 2 and abs(cells[0].lines[0].y - cells[1].lines[0].y) < 0.002:
                        block.kind = _Kind.ASIDE

    def _join_sentences(self, blocks: list[_Block]) -> list[_Block]:
        """Joins up sentences that the end of a column, a float or a displayed formula cut in two."""
        joined: list[_Block] = []
        unfinished: _Block | None = None
        for block in blocks:
            text, first = block.text, block.lines[0]
            if unfinished and block.kind is not _Kind.ASIDE:
                last, is_cut = unfinished.lines[-1], self._is_cut(unfinished)
                if _is_formula(text):
                    # A cell beside another is not a display below its lead-in.
                    unfinished.leads_to_formula |= first.page > last.page or first.y < last.y - 0.005
                elif self._continues_sentence(unfinished, block):
                    unfinished.lines += block.lines
                    unfinished = None if ends_sentence(text) else unfinished
                    continue
                elif block.kind is _Kind.BODY and first.size < _SMALL * last.size and is_cut:
                    block.kind = _Kind.ASIDE if first.page > last.page or first.y > last.y else block.kind
                elif block.kind is not _Kind.OTHER or not is_cut:
                    unfinished = unfinished if not _PLAIN_WORD.search(text) else None
            if not unfinished and block.kind in (_Kind.BODY, _Kind.OTHER) and _PLAIN_WORD.search(text):
                is_open = not ends_sentence(text) and _lower_words(text) >= _LEAD_IN_WORDS
                unfinished = block if is_open else None
                # A full line continues in the formula below it.
                block.leads_to_formula = is_open and _is_formula(block.lines[-1].text)
            joined.append(block)
        return joined

    def _is_cut(self, block: _Block) -> bool:
        return block.lines[-1].width > 0.7 * self._line_width and not block.text.endswith(":")

    def _continues_sentence(self, unfinished: _Block, block: _Block) -> bool:
        last, first = unfinished.lines[-1], block.lines[0]
        if abs(last.size - first.size) > 0.05 * last.size or block.kind is _Kind.HEADING:
            return False
        is_cut, is_body = self._is_cut(unfinished), block.kind is _Kind.BODY
        if not first.text[0].islower():
            is_elsewhere = first.page > last.page or first.y > last.y
            return is_cut and is_elsewhere and is_body and not starts_item(first.text)
        if unfinished.leads_to_formula:
            return bool(_PLAIN_WORD.search(block.text))
        if not is_body:
            return is_cut and block.text.endswith(":")
        return is_cut or (unfinished.text.count(" ") >= 3 and not unfinished.text.endswith(":"))


def _lower_words(text: str) -> int:
    return sum(word[0].isalpha() and word.islower() for word in text.split())


def _is_prose(block: _Block) -> bool:
    """Table cells, labels and plain headings hold no sentence; a paragraph may still end in a formula."""
    text = block.text
    if _is_formula(text):
        return False
    if block.leads_to_formula or ends_sentence(text) or _INNER_STOP.search(text):
        return True
    words = _lower_words(text)
    # After a number it may as well be a heading or a line of the contents.
    if words and starts_item(text) and not text[0].isdigit():
        return True
    if text.endswith(":"):
        return len(block.lines) > 1 or words >= _LEAD_IN_WORDS
    return len(block.lines) > 1 and words >= _PARAGRAPH_WORDS


def _is_formula(text: str) -> bool:
    return bool(_RELATION.search(text)) and not _PLAIN_WORD.search(text)


def _without_references(blocks: list[_Block]) -> list[_Block]:
    """Drops a list of references: what follows such a heading, if it is full of years."""
    starts = [i for i, b in enumerate(blocks) if b.kind is _Kind.HEADING or _REFERENCES.fullmatch(b.text)]
    for start, end in pairwise([*starts, len(blocks)]):
        text = " ".join(block.text for block in blocks[start:end])
        if _REFERENCES.fullmatch(blocks[start].text) and len(_YEAR.findall(text)) > len(text) / 600:
            for block in blocks[start + 1 : end]:
                block.kind = _Kind.ASIDE
    return blocks


def _without_headers_and_footers(lines: list[Line]) -> list[Line]:
    """Drops page numbers, and lines that recur at the top or bottom of several pages."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.y * 50)

    heights, pages = defaultdict(list), defaultdict(set)
    for line in lines:
        heights[line.page].append(line.y)
        pages[key(line)].add(line.page)
    spans = {page: (min(found), max(found)) for page, found in heights.items()}

    def is_header_or_footer(line: Line) -> bool:
        foot, head = spans[line.page]
        in_margin = not _MARGIN < line.y < 1 - _MARGIN
        # With wide margins, as in LaTeX, a header or footer shows only by being outermost; that needs more repeats.
        if not in_margin and foot + 0.005 < line.y < head - 0.005:
            return False
        is_repeated = len(pages[key(line)]) > (1 if in_margin else 2)
        is_running_text = line.text[0].islower() and _lower_words(line.text) >= 5
        return (is_repeated and not is_running_text) or bool(_PAGE_NUMBER.fullmatch(line.text))

    return [line for line in lines if not is_header_or_footer(line)]


class _Dehyphenator:
    """Tells a line-break hyphen from a compound's, by the document's other words and spaCy's vocabulary."""

    def __init__(self, content: str) -> None:
        self._broken = _HYPHENATED.findall(content.lower())
        self._words = set(_WORD.findall(_HYPHENATED.sub(" ", content).lower()))

    def is_break(self, line: str, following: str) -> bool:
        start, end = _HYPHENATED_HEAD.search(line[-60:]), _TAIL.match(following)
        if not start or not end or (end[0][0].isupper() and not (start[1] + end[0]).isupper()):
            return False
        head, tail = start[1].lower(), end[0].lower()
        if f"{head}-{tail}" in self._words or tail in ("and", "or", "to"):
            return head + tail in self._words and tail == "or"
        if self._is_word(head + tail) or _SUFFIX.fullmatch(tail):
            return True
        is_head = self._is_word(head) or (len(head) > 6 and head.endswith("ly"))
        is_compound = is_head and self._is_word(tail) and (len(tail) > 3 or tail in self._words)
        # Word processors break lines only at hyphens that were there already.
        return not is_compound and self._breaks_words

    def _is_word(self, word: str) -> bool:
        return word in self._words or word in self._vocabulary

    @cached_property
    def _breaks_words(self) -> bool:
        return any(self._is_word(head + tail) or _SUFFIX.fullmatch(tail) for head, tail in self._broken)

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(json.loads((model_path() / "vocab" / "strings.json").read_text(encoding="utf-8")))
