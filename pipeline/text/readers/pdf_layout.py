"""From a PDF's lines to its prose. A PDF marks no headings or tables, so type and place must tell."""

import logging
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from ..prose import ends_sentence, starts_item
from .model import Prose
from .paragraphs import LOWEST_LEVEL, Paragraphs, Piece
from .places import Trace

log = logging.getLogger("coherence")

_MARGIN = 0.1
# In words of lower case: the least for a lead-in, for running text, and for a paragraph.
_LEAD_IN_WORDS, _RUNNING_WORDS, _PARAGRAPH_WORDS = 2, 8, 15
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_][a-zﬀ-ﬄ]{2,}(?![^\s.,;:!?])")
_RELATION = re.compile("[=<>≤≥≠≈≡∼∝∈→]")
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
    level: float  # 0 at the foot of the page, 1 at its head
    size: float
    is_bold: bool
    is_monospaced: bool


@dataclass
class _Block:
    lines: list[Line]
    leads_to_formula: bool = False

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def prose_of(lines: list[Line], name: str) -> Prose:
    paragraphs = Paragraphs(name)
    lines = _without_furniture(lines)
    body, large, bold = _body(lines)
    order = {id(line): i for i, line in enumerate(lines)}
    titles = sorted([*large, *bold], key=lambda line: order[id(line)])
    headings = deque(_headings(titles, order))
    passages = _across_formulas(_groups(body))
    mended = _mender("\n\n".join(passage.text for passage in passages))
    doubtful = [passage for passage in map(_Block, _groups(large)) if ends_sentence(passage.text)]
    for passage in passages:
        text = passage.text
        while headings and headings[0][0] < order[id(passage.lines[0])]:
            paragraphs.skip_heading(*headings.popleft()[1:])
        if _CAPTION.match(text):
            continue
        if not _is_prose(passage):
            paragraphs.skip_table(len(text))
            doubtful.append(passage)
        elif _WORD.search(text):
            paragraphs.add(mended(passage.lines))
    if lost := [passage.lines[0] for passage in doubtful if _lower_words(passage.text) >= _RUNNING_WORDS]:
        first = min(lost, key=lambda line: line.page)
        log.warning(
            "%s has %d passage(s) that were left out as headings, tables or formulas but may be prose, "
            "from %r on page %d. If they are, give the document in another format.",
            name,
            len(lost),
            first.text[:60],
            first.page,
        )
    return paragraphs.prose(Trace(is_paged=True))


def _headings(titles: list[Line], order: dict[int, int]) -> Iterator[tuple[int, str, int]]:
    """Each heading's place among the lines, its text, and its level, which goes by the size of its type."""
    sizes = sorted({round(line.size) for line in titles}, reverse=True)
    for _, group in groupby(enumerate(titles), lambda pair: (order[id(pair[1])] - pair[0], pair[1].size)):
        block = _Block([line for _, line in group])
        if _WORD.search(block.text) and not _CAPTION.match(block.text):
            first = block.lines[0]
            yield order[id(first)], block.text, min(sizes.index(round(first.size)) + 1, LOWEST_LEVEL)


def _lower_words(text: str) -> int:
    return sum(word[0].isalpha() and word.islower() for word in text.split())


def _is_prose(passage: _Block) -> bool:
    """Table cells, labels and plain headings hold no sentence; a paragraph may still end in a formula."""
    text = passage.text
    if _is_formula(text):
        return False
    if passage.leads_to_formula or ends_sentence(text) or _INNER_STOP.search(text):
        return True
    words = _lower_words(text)
    if text.endswith(":"):
        return len(passage.lines) > 1 or words >= _LEAD_IN_WORDS
    return len(passage.lines) > 1 and words >= _PARAGRAPH_WORDS


def _is_formula(text: str) -> bool:
    return bool(_RELATION.search(text)) and not _PLAIN_WORD.search(text)


def _across_formulas(groups: Iterator[list[Line]]) -> list[_Block]:
    """A displayed formula cuts its sentence in two, and neither half looks like prose alone."""
    passages: list[_Block] = []
    unfinished: _Block | None = None
    for passage in map(_Block, groups):
        text, first = passage.text, passage.lines[0]
        if unfinished and _is_formula(text):
            last = unfinished.lines[-1]
            # A cell beside another is not a display below its lead-in.
            unfinished.leads_to_formula |= first.page > last.page or first.level < last.level - 0.005
        elif _PLAIN_WORD.search(text):
            if unfinished and unfinished.leads_to_formula and text[0].islower():
                unfinished.lines += passage.lines
                unfinished = None if ends_sentence(text) else unfinished
                continue
            is_open = not ends_sentence(text) and _lower_words(text) >= _LEAD_IN_WORDS
            unfinished = passage if is_open else None
            # A full line runs on into the formula below it.
            passage.leads_to_formula = is_open and _is_formula(passage.lines[-1].text)
        passages.append(passage)
    return passages


def _without_furniture(lines: list[Line]) -> list[Line]:
    """Drops page numbers, and lines that come back at the head or foot of several pages."""
    levels = defaultdict(list)
    for line in lines:
        levels[line.page].append(line.level)
    spans = {page: (min(found), max(found)) for page, found in levels.items()}

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.level * 50)

    pages = defaultdict(set)
    for line in lines:
        pages[key(line)].add(line.page)

    def is_furniture(line: Line) -> bool:
        foot, head = spans[line.page]
        in_margin = not _MARGIN < line.level < 1 - _MARGIN
        # With wide margins, as in LaTeX, furniture shows only by being outermost; that needs more repeats.
        if not in_margin and foot + 0.005 < line.level < head - 0.005:
            return False
        return len(pages[key(line)]) > (1 if in_margin else 2) or bool(_PAGE_NUMBER.fullmatch(line.text))

    return [line for line in lines if not is_furniture(line)]


def _body(lines: list[Line]) -> tuple[list[Line], list[Line], list[Line]]:
    """The lines in body type, in large type and in bold, less code, contents and footnotes."""
    if not lines:
        return [], [], []
    weights: Counter[tuple[float, bool, bool]] = Counter()
    for line in lines:
        weights[line.size, line.is_bold, line.is_monospaced] += len(line.text)
    [((size, is_bold, is_monospaced), _)] = weights.most_common(1)
    foot: dict[int, float] = {}
    for line in lines:
        if line.size >= 0.92 * size:
            foot[line.page] = min(line.level, foot.get(line.page, 1))

    def is_text(line: Line) -> bool:
        if line.size < 0.92 * size and line.level < min(foot.get(line.page, 0), 0.3):
            return False
        return (is_monospaced or not line.is_monospaced) and not _LEADER.search(line.text)

    body: list[Line] = []
    large: list[Line] = []
    bold: list[Line] = []
    for line in filter(is_text, lines):
        if line.is_bold and not is_bold and not ends_sentence(line.text) and len(line.text) < 60:
            bold.append(line)
        else:
            (large if line.size >= 1.25 * size else body).append(line)
    return body, large, [line for line in bold if line.size >= 0.92 * size]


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
    is_next_below = last.page == line.page and 0 < last.level - line.level < 0.0022 * last.size
    if ends_sentence(last.text):
        return is_next_below and last.width > 0.8 * measure and not starts_item(line.text)
    if last.width > 0.7 * measure:
        return True
    # Narrow lines beside a picture.
    return (
        line.text[:1].islower() and last.text.count(" ") >= 3 and abs(last.left - line.left) < 3 * last.size
    )


def _mender(content: str) -> Callable[[list[Line]], list[Piece]]:
    """Rejoins words that the typesetter broke. The rest of the document shows which hyphens are real."""
    words = set(_WORD.findall(_BROKEN_WORD.sub(" ", content).lower()))
    breaks_words = any((head + tail).lower() in words for head, tail in _BROKEN_WORD.findall(content))

    def is_broken(line: Line, following: Line) -> bool:
        if not (match := _BROKEN_WORD.search(f"{line.text[-60:]}\n{following.text[:60]}")):
            return False
        head, tail = match[1].lower(), match[2]
        if f"{head}-{tail}" in words or tail in ("and", "or"):
            return False
        is_compound = head in words and tail in words
        return head + tail in words or bool(_ENDING.fullmatch(tail)) or (breaks_words and not is_compound)

    def mended(lines: list[Line]) -> list[Piece]:
        texts = [a.text[:-1] if is_broken(a, b) else a.text + "\n" for a, b in pairwise(lines)]
        ends = [*texts, lines[-1].text]
        return [Piece(text, line.page, line.page) for text, line in zip(ends, lines, strict=True)]

    return mended
