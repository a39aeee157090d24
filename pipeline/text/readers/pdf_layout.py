"""From a PDF's lines to its prose. A PDF marks no headings or tables, so type and place must tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..prose import ends_sentence, starts_item
from .paragraphs import Paragraphs

_MARGIN = 0.1
_PARAGRAPH_WORDS = 15
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table) \d+[.:]")
_LEADER = re.compile(r"(?:\. ?){6}")
_INNER_STOP = re.compile(r"[a-z]{3}[.!?] [A-Z]")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)-\n([a-z]+)")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_ENDING = re.compile(r"(?:[ts]ion|ing|ment|ness|ture|[ae]nce|ity|ly|ed|ous|tive)s?")


@dataclass(frozen=True)
class Line:
    text: str
    page: int
    left: float
    width: float
    height: float  # 0 at the foot of the page, 1 at its head
    size: float
    is_bold: bool
    is_monospaced: bool


def prose_of(lines: list[Line], name: str) -> str:
    paragraphs = Paragraphs(name)
    for group in _groups(_body(_without_furniture(lines))):
        text = "\n".join(line.text for line in group)
        if not _is_prose(group, text):
            paragraphs.skip_table(len(text))
        elif _WORD.search(text) and not _CAPTION.match(text):
            paragraphs.add(text)
    return _unhyphenated(paragraphs.content())


def _is_prose(group: list[Line], text: str) -> bool:
    """Table cells, labels and plain headings hold no sentence; a paragraph may still end in a formula."""
    if ends_sentence(text) or _INNER_STOP.search(text):
        return True
    return len(group) > 1 and (text.endswith(":") or sum(map(str.islower, text.split())) >= _PARAGRAPH_WORDS)


def _without_furniture(lines: list[Line]) -> list[Line]:
    """Drops page numbers, and lines that come back at the head or foot of several pages."""
    heights = defaultdict(list)
    for line in lines:
        heights[line.page].append(line.height)
    spans = {page: (min(found), max(found)) for page, found in heights.items()}

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.height * 50)

    pages = defaultdict(set)
    for line in lines:
        pages[key(line)].add(line.page)

    def is_furniture(line: Line) -> bool:
        foot, head = spans[line.page]
        in_margin = not _MARGIN < line.height < 1 - _MARGIN
        # With wide margins, as in LaTeX, furniture shows only by being outermost; that needs more repeats.
        if not in_margin and foot + 0.005 < line.height < head - 0.005:
            return False
        return len(pages[key(line)]) > (1 if in_margin else 2) or bool(_PAGE_NUMBER.fullmatch(line.text))

    return [line for line in lines if not is_furniture(line)]


def _body(lines: list[Line]) -> list[Line]:
    """Drops headings in large or bold type, code, contents lines, and small print at a page's foot."""
    if not lines:
        return []
    weights: Counter[tuple[float, bool, bool]] = Counter()
    for line in lines:
        weights[line.size, line.is_bold, line.is_monospaced] += len(line.text)
    [((size, is_bold, is_monospaced), _)] = weights.most_common(1)
    foot: dict[int, float] = {}
    for line in lines:
        if line.size >= 0.92 * size:
            foot[line.page] = min(line.height, foot.get(line.page, 1))

    def is_body(line: Line) -> bool:
        if line.size < 0.92 * size and line.height < min(foot.get(line.page, 0), 0.3):
            return False
        if (line.is_monospaced and not is_monospaced) or _LEADER.search(line.text):
            return False
        if line.is_bold and not is_bold and not ends_sentence(line.text) and len(line.text) < 60:
            return False
        return line.size < 1.25 * size

    return list(filter(is_body, lines))


def _groups(lines: list[Line]) -> Iterator[list[Line]]:
    """Paragraphs, which may run on over a column's or a page's end."""
    # The width of the line that the middle character is on: short cells and labels weigh little.
    remaining, measure = sum(len(line.text) for line in lines) / 2, 0.0
    for line in sorted(lines, key=lambda line: line.width):
        if remaining > 0:
            remaining, measure = remaining - len(line.text), line.width
    group: list[Line] = []
    for line in lines:
        if group and not _runs_on(group[-1], line, measure):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _runs_on(last: Line, line: Line, measure: float) -> bool:
    if abs(last.size - line.size) > 0.05 * last.size or _CAPTION.match(line.text):
        return False
    is_next_below = last.page == line.page and 0 < last.height - line.height < 0.0022 * last.size
    if ends_sentence(last.text):
        return is_next_below and last.width > 0.8 * measure and not starts_item(line.text)
    if last.width > 0.7 * measure:
        return True
    # Narrow lines beside a picture.
    return (
        line.text[:1].islower() and last.text.count(" ") >= 3 and abs(last.left - line.left) < 3 * last.size
    )


def _unhyphenated(content: str) -> str:
    """Rejoins words that the typesetter broke. The rest of the document shows which hyphens are real."""
    words = set(_WORD.findall(_BROKEN_WORD.sub(" ", content).lower()))
    breaks_words = any((head + tail).lower() in words for head, tail in _BROKEN_WORD.findall(content))

    def mend(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2]
        if f"{head}-{tail}" in words or tail in ("and", "or"):
            return match[0]
        is_compound = head in words and tail in words
        if head + tail in words or _ENDING.fullmatch(tail) or (breaks_words and not is_compound):
            return match[1] + tail
        return match[0]

    return _BROKEN_WORD.sub(mend, content)
