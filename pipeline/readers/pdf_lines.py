"""From the characters drawn on a PDF's page to its lines, in reading order, with their type and place."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile
from statistics import median

from pdfminer.layout import LTChar, LTComponent, LTPage

from . import formulas

_BOLD = re.compile(r"bold|black|medi|cmbx|sfbx", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|cmti|sfti|-It", re.IGNORECASE)
_MONOSPACED = re.compile(r"courier|mono|consol|menlo|cmtt|sftt|nimbusmon", re.IGNORECASE)
# In letter widths. A wider gap parts two cells of a table.
_WIDEST_SPACE = 6.0
# In type sizes.
_NARROWEST_SPACE, _NARROWEST_GUTTER = 0.1, 1.0
# In type sizes: how far an index or a fraction may stand above, below or behind the rest of its line.
_RISE, _BACKSTEP = 0.9, 4.0
# TeX draws these apart from their letters.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        strict=True,
    )
)
_LIGATURE = re.compile("[ﬀ-ﬆ]")
_NOTE_MARK = re.compile(r"[0-9]{1,3}|[*∗†‡§]+")

_Run = list[LTChar]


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
    is_italic: bool = False
    opens_with_mark: bool = False
    is_below_picture: bool = False


class Typesetting:
    """Makes the lines of one document, a page at a time."""

    def __init__(self) -> None:
        # Where earlier pages had line numbers.
        self._margins: set[int] = set()

    def lines(
        self, characters: _Run, pictures: Sequence[LTComponent], page: LTPage, number: int
    ) -> list[Line]:
        numbers = self._line_numbers(list(_runs(characters)))
        runs = _by_column(list(_runs([c for c in characters if id(c) not in numbers])))
        return [line for run in runs if (line := _line(run, pictures, page, number)).text]

    def _line_numbers(self, runs: list[_Run]) -> set[int]:
        """Numbers at the ends of lines that stand under one another and count on evenly."""
        columns = defaultdict(list)
        for run in runs:
            for digits in _number_at(run), _number_at(run[::-1])[::-1]:
                if digits:
                    columns[round(digits[0].x0 / 2)].append(digits)
                    columns[-round(digits[-1].x1 / 2)].append(digits)
        found = set()
        for margin, column in columns.items():
            by_height = {round(-digits[0].y0): int(_text(digits)) for digits in column}
            steps = Counter(b - a for (_, a), (_, b) in pairwise(sorted(by_height.items())))
            even = max(steps[1], steps[5], steps[10])
            if (even >= 2 or margin in self._margins) and 2 * even >= steps.total():
                self._margins.add(margin)
                found |= {id(character) for digits in column for character in digits}
        return found


def _text(run: _Run) -> str:
    return "".join(character.get_text() for character in run)


def _gap(a: LTChar, b: LTChar) -> float:
    """In type sizes."""
    return max(b.x0 - a.x1, a.x0 - b.x1) / (max(a.size, b.size) or 1)


def _number_at(run: _Run) -> _Run:
    """The digits that open the run, if they are a word of their own."""
    seen = [character for character in run if character.get_text().strip()][:7]
    digits = list(takewhile(lambda character: character.get_text().isdecimal(), seen))
    size = next((i for i, pair in enumerate(pairwise(seen), 1) if _gap(*pair) > 0.24), len(seen))
    return digits[:size] if size <= min(len(digits), 5) else []


def _runs(characters: _Run) -> Iterator[_Run]:
    """Each line's characters, in the order drawn, which is nearly always the order of reading.

    pdfminer's own ordering by place moves indented and loosely set lines out of their paragraphs, and its
    grouping by boxes breaks a line at every mathematical symbol. This goes by baselines.
    """
    run: _Run = []
    for character in characters:
        if run and not _continues(run, character):
            yield run
            run = []
        # Bold is faked by drawing a letter twice.
        is_double = run and run[-1].get_text() == character.get_text()
        if not (is_double and abs(character.x0 - run[-1].x0) < 0.15 * character.width):
            run.append(character)
    if run:
        yield run


def _continues(run: _Run, character: LTChar) -> bool:
    first, last = run[0], run[-1]
    size, width = max(first.size, character.size), max(last.width, character.width)
    return (
        abs(character.matrix[5] - first.matrix[5]) <= _RISE * size
        and -_BACKSTEP * max(size, width) <= character.x0 - last.x1 <= _WIDEST_SPACE * width
    )


def _by_column(runs: list[_Run]) -> list[_Run]:
    """Some programs draw each line across all the columns. Those lines are cut, and put column by column."""
    seen = [character for run in runs for character in run if character.get_text().strip()]
    cuts = [0]
    for i, (a, b) in enumerate(pairwise(seen), 1):
        if _gap(a, b) > _NARROWEST_GUTTER or abs(a.y0 - b.y0) > _RISE * a.size:
            cuts.append(i)
    parts = [seen[start:end] for start, end in pairwise([*cuts, len(seen)])]
    jumps = Counter(
        round(b[0].x0)
        for a, b in pairwise(parts)
        if min(len(a), len(b)) >= 20 and b[0].x0 > a[-1].x1 and abs(a[0].y0 - b[0].y0) < a[0].size
    )
    edges = [x - 2 for x, count in jumps.items() if count >= max(3, len(parts) / 8)]
    if not edges:
        return runs

    def column(character: LTChar) -> int:
        return sum(edge <= character.x0 for edge in edges)

    def spans_columns(run: _Run) -> bool:
        letters = [character for character in run if character.get_text().strip()]
        return any(column(a) < column(b) and _gap(a, b) <= _NARROWEST_GUTTER for a, b in pairwise(letters))

    ordered: list[_Run] = []
    for is_spanning, band in groupby(runs, spans_columns):
        pieces = (
            list(piece) for run in band for _, piece in groupby(run, (lambda _: 0) if is_spanning else column)
        )
        ordered += sorted(pieces, key=lambda piece: 0 if is_spanning else column(piece[0]))
    return ordered


def _line(run: _Run, pictures: Sequence[LTComponent], page: LTPage, number: int) -> Line:
    letters = [character for character in run if character.get_text().strip()] or run
    baseline = median(letter.matrix[5] for letter in letters)
    bottom = median(letter.y0 for letter in letters)
    [(size, _)] = Counter(round(letter.size, 1) for letter in letters).most_common(1)
    fonts = {str(letter.fontname) for letter in letters}
    text, opens_with_mark = "", False
    spelled = _spelled(run)
    for is_raised, group in groupby(
        spelled, lambda c: c[0].size < 0.85 * size and c[0].y0 > bottom + 0.2 * size
    ):
        part = "".join(letter for _, letter in group)
        if is_raised and not text.strip() and _NOTE_MARK.fullmatch(part.strip()):
            opens_with_mark = True
        else:
            text += formulas.raised(text, part.rstrip()) + " " * part.endswith(" ") if is_raised else part
    left, right = min(letter.x0 for letter in letters), max(letter.x1 for letter in letters)
    return Line(
        text=" ".join(_LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).split()),
        page=number,
        left=left,
        width=right - left,
        level=(bottom + size / 2) / (page.height or 1),
        size=size,
        is_bold=all(map(_BOLD.search, fonts)),
        is_monospaced=all(map(_MONOSPACED.search, fonts)) or _is_evenly_spaced(letters),
        is_italic=all(map(_ITALIC.search, fonts)),
        opens_with_mark=opens_with_mark,
        is_below_picture=any(
            0 < p.y0 - baseline < 3.5 * size and p.x0 < right and left < p.x1 for p in pictures
        ),
    )


def _is_evenly_spaced(letters: _Run) -> bool:
    """Not every font has a name."""
    is_varied = len({letter.get_text() for letter in letters if letter.get_text().islower()}) > 5
    return is_varied and len({round(letter.width, 1) for letter in letters}) == 1


def _spelled(run: _Run) -> Iterator[tuple[LTChar, str]]:
    """Each character with its text, after the space that a gap stands for, and with its accent on it."""
    accent, last = "", None
    for character, following in zip(run, [*run[1:], None], strict=True):
        text = character.get_text()
        if text in _ACCENTS and following and following.x0 < character.x1 - character.width / 2:
            accent = _ACCENTS[text]
            continue
        if accent:
            text, accent = unicodedata.normalize("NFC", text.replace("ı", "i") + accent), ""
        is_apart = last and character.x0 - last.x1 > _NARROWEST_SPACE * max(character.width, character.height)
        yield character, f" {text}" if is_apart else text
        last = character
