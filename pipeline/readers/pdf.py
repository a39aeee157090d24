"""PDF: extract the text layer as lines in reading order, with their font and position."""

import io
import logging
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise, takewhile
from statistics import median
from typing import Any, TypeVar

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTComponent, LTFigure, LTImage, LTItem, LTPage
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdffont import PDFFont, PDFType3Font
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import LITERALS_FLATE_DECODE, dict_value, stream_value

from ..errors import InputError
from ..runtime import cancellation
from .builder import superscript
from .passage import Prose
from .pdf_layout import Line, analyze_layout
from .streams import (
    FREE_BYTES,
    MAX_EXPANSION,
    InputFile,
    check_document,
    check_expansion,
    check_limit,
    parse_errors,
)

log = logging.getLogger("coherence")
# Without a handler, pdfminer's warnings on fonts and colours would be printed.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())

_Item = TypeVar("_Item")
_Characters = list[LTChar]

MAX_PAGES = 5_000
MAX_PAGE_CHARACTERS = 100_000
_UNMAPPED = "\ufffd"
# Fewer characters at an angle are a watermark, a stamp or a chart's labels.
_ROTATED_CHARACTERS = 300
_MAX_PICTURES = 100
_CODE_NAME = re.compile(r"a[0-9]{1,3}|\.notdef")
# TeX's two encodings agree with Latin-1 on letters, and have their ligatures in different places.
_TEX_LETTERS = {code: chr(code) for code in (*range(32, 127), *range(192, 255))}
_TEX_LETTERS |= dict(enumerate("ﬀﬁﬂﬃﬄ“”", 11)) | dict(enumerate("ﬀﬁﬂﬃﬄ", 27)) | {21: "–", 22: "—"}
# What fonts with no map, or a wrong one, give: dingbats and private characters.
_GARBLED = re.compile(f"[{_UNMAPPED}\u2700-\u27bf\ue000-\uf8ff]")
_BOLD = re.compile(r"bold|black|medi|cmbx|sfbx", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|cmti|sfti|-It", re.IGNORECASE)
_MONOSPACED = re.compile(r"courier|mono|consol|menlo|cmtt|sftt|nimbusmon", re.IGNORECASE)
# In letter widths. A wider gap separates two cells of a table.
_WIDEST_SPACE = 6.0
# In font sizes.
_NARROWEST_SPACE, _NARROWEST_GUTTER = 0.1, 1.0
# In font sizes: how far a subscript or a fraction may be above, below or behind the rest of its line.
_RISE, _BACKSTEP = 0.9, 4.0
# TeX draws these apart from their letters. Each maps to its combining form.
_ACCENTS = str.maketrans(
    "`´ˆ˜¯˘˙¨˚˝ˇ¸", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
)
_LIGATURE = re.compile("[ﬀ-ﬆ]")
_FOOTNOTE_MARK = re.compile(r"[0-9]{1,3}|[*∗†‡§]+")


def read_pdf(source: InputFile) -> Prose:
    lines: list[Line] = []
    margins: set[int] = set()  # where earlier pages had line numbers
    scanned, rotated = [], []
    with parse_errors("PDF"):
        for number, page in enumerate(_pages(source), 1):
            cancellation.checkpoint()
            characters = list(_find_all(page, LTChar))
            upright = list(filter(_is_upright, characters))
            pictures = list(islice(_find_all(page, LTImage), _MAX_PICTURES))
            numbers = _line_numbers(upright, margins)
            runs = _order_by_column(list(_split_lines([c for c in upright if id(c) not in numbers])))
            found = [line for run in runs if (line := _line(run, pictures, page, number)).text]
            lines += found
            if len(characters) - len(upright) > _ROTATED_CHARACTERS:
                rotated.append(number)
            elif sum(len(line.text) for line in found) < 20 and pictures:
                scanned.append(number)
    if rotated and not lines:
        raise InputError("all its text is set at an angle. Rotate its pages.")
    text = "".join(line.text for line in lines)
    if not text or (scanned and len(text) < 20 * len(scanned)):
        raise InputError("it has no text layer, so it is probably a scan. Run OCR on it first.")
    if len(_GARBLED.findall(text)) > len(text) / 4:
        raise InputError("its fonts do not say which letters they draw. Run OCR on it first.")
    if scanned:
        message = (
            "%s has %d page(s) of pictures with no text, from page %d. If they are scans, run OCR first."
        )
        log.warning(message, source.name, len(scanned), scanned[0])
    if rotated:
        message = "%s has %d page(s) with text at an angle, from page %d, which was left out. Rotate them."
        log.warning(message, source.name, len(rotated), rotated[0])
    return analyze_layout(lines, source.name)


class _Device(PDFPageAggregator):
    """Stops at the limit while drawing, before a page of endless text has filled the memory."""

    characters = 0
    on_page = 0

    def render_char(self, *arguments: Any, **keywords: Any) -> float:
        self.characters += 1
        self.on_page += 1
        check_document(self.characters)
        fix = "Save the document as text."
        check_limit(self.on_page, MAX_PAGE_CHARACTERS, "characters", fix, subject="a page")
        return super().render_char(*arguments, **keywords)

    def handle_undefined_char(self, font: object, cid: int) -> str:
        return _UNMAPPED

    def paint_path(self, *arguments: Any, **keywords: Any) -> None:
        """Drawings hold no prose, and a chart can have millions of strokes."""


class _Fonts(PDFResourceManager):
    def get_font(self, objid: object, spec: Mapping[str, object]) -> PDFFont:
        font = super().get_font(objid, spec)
        # pdfminer gives no width to a standard font's ligature that maps to two letters.
        if "ﬁ" in font.widths and "fi" not in font.widths:
            font.widths = {"fi": font.widths["ﬁ"], "fl": font.widths.get("ﬂ", 0), **font.widths}
        # TeX's bitmap fonts name each letter by its code, as `a97`, which is also the name of a dingbat.
        names = dict_value(spec.get("CharProcs", {}))
        if isinstance(font, PDFType3Font) and names and all(map(_CODE_NAME.fullmatch, names)):
            font.unicode_map, font.cid2unicode = None, _TEX_LETTERS
        return font


class _Interpreter(PDFPageInterpreter):
    def execute(self, streams: Sequence[object]) -> None:
        """Measures a page's content first, as pdfminer decompresses it without a limit."""
        for stream in map(stream_value, streams):
            filters = stream.get_filters() if stream.rawdata and not stream.decipher else []
            if stream.rawdata and filters and filters[0][0] in LITERALS_FLATE_DECODE:
                most = max(FREE_BYTES, MAX_EXPANSION * len(stream.rawdata))
                try:
                    size = len(zlib.decompressobj().decompress(stream.rawdata, most + 1))
                except zlib.error:
                    continue
                check_expansion(len(stream.rawdata), size)
        super().execute(streams)


def _pages(source: InputFile) -> Iterator[LTPage]:
    try:
        document = PDFDocument(PDFParser(io.BytesIO(source.binary().read())))
    except PDFEncryptionError as error:
        raise InputError("it has a password. Save a copy without one.") from error
    pages = list(islice(PDFPage.create_pages(document), MAX_PAGES + 1))
    check_limit(len(pages), MAX_PAGES, "pages", "Split it into smaller documents.")
    resources = _Fonts()
    device = _Device(resources)
    for page in pages:
        device.on_page = 0
        _Interpreter(resources, device).process_page(page)
        yield device.get_result()


def _find_all(item: LTItem, kind: type[_Item]) -> Iterator[_Item]:
    if isinstance(item, kind):
        yield item
    elif isinstance(item, LTPage | LTFigure):
        for child in item:
            yield from _find_all(child, kind)


def _is_upright(character: LTChar) -> bool:
    return abs(character.matrix[1]) <= 0.1 * abs(character.matrix[0])


def _line_numbers(characters: _Characters, margins: set[int]) -> set[int]:
    """The `id`s of line numbers' digits: aligned numbers that increase in even steps. Adds to `margins`."""
    columns = defaultdict(list)
    for run in _split_lines(characters):
        for digits in _number_at(run), _number_at(run[::-1])[::-1]:
            if digits:
                columns[round(digits[0].x0 / 2)].append(digits)
                columns[-round(digits[-1].x1 / 2)].append(digits)
    found = set()
    for margin, column in columns.items():
        by_height = {round(-digits[0].y0): int(_text(digits)) for digits in column}
        steps = Counter(b - a for (_, a), (_, b) in pairwise(sorted(by_height.items())))
        even = max(steps[1], steps[5], steps[10])
        if (even >= 2 or margin in margins) and 2 * even >= steps.total():
            margins.add(margin)
            found |= {id(character) for digits in column for character in digits}
    return found


def _text(run: _Characters) -> str:
    return "".join(character.get_text() for character in run)


def _gap(a: LTChar, b: LTChar) -> float:
    """In font sizes."""
    return max(b.x0 - a.x1, a.x0 - b.x1) / (max(a.size, b.size) or 1)


def _number_at(run: _Characters) -> _Characters:
    """The digits that open the run, if they are a word of their own."""
    seen = [character for character in run if character.get_text().strip()][:7]
    digits = list(takewhile(lambda character: character.get_text().isdecimal(), seen))
    size = next((i for i, pair in enumerate(pairwise(seen), 1) if _gap(*pair) > 0.24), len(seen))
    return digits[:size] if size <= min(len(digits), 5) else []


def _split_lines(characters: _Characters) -> Iterator[_Characters]:
    """Each line's characters, in the order drawn, which is nearly always the order of reading.

    pdfminer's own ordering by position moves indented and loosely set lines out of their paragraphs, and its
    grouping by boxes breaks a line at every mathematical symbol. This goes by baselines.
    """
    run: _Characters = []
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


def _continues(run: _Characters, character: LTChar) -> bool:
    first, last = run[0], run[-1]
    size, width = max(first.size, character.size), max(last.width, character.width)
    return (
        abs(character.matrix[5] - first.matrix[5]) <= _RISE * size
        and -_BACKSTEP * max(size, width) <= character.x0 - last.x1 <= _WIDEST_SPACE * width
    )


def _order_by_column(runs: list[_Characters]) -> list[_Characters]:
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

    def spans_columns(run: _Characters) -> bool:
        letters = [character for character in run if character.get_text().strip()]
        return any(column(a) < column(b) and _gap(a, b) <= _NARROWEST_GUTTER for a, b in pairwise(letters))

    ordered: list[_Characters] = []
    for is_spanning, band in groupby(runs, spans_columns):
        if is_spanning:
            ordered += band
        else:
            parts = [list(part) for run in band for _, part in groupby(run, column)]
            ordered += sorted(parts, key=lambda part: column(part[0]))
    return ordered


def _line(run: _Characters, pictures: Sequence[LTComponent], page: LTPage, number: int) -> Line:
    letters = [character for character in run if character.get_text().strip()] or run
    baseline = median(letter.matrix[5] for letter in letters)
    bottom = median(letter.y0 for letter in letters)
    [(size, _)] = Counter(round(letter.size, 1) for letter in letters).most_common(1)
    fonts = {str(letter.fontname) for letter in letters}
    text, has_footnote_mark = "", False
    groups = groupby(_with_text(run), lambda c: c[0].size < 0.85 * size and c[0].y0 > bottom + 0.2 * size)
    for is_superscript, group in groups:
        part = "".join(letter for _, letter in group)
        if is_superscript and not text.strip() and _FOOTNOTE_MARK.fullmatch(part.strip()):
            has_footnote_mark = True
        else:
            text += superscript(text, part.rstrip()) + " " * part.endswith(" ") if is_superscript else part
    left, right = min(letter.x0 for letter in letters), max(letter.x1 for letter in letters)
    return Line(
        text=" ".join(_LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).split()),
        page=number,
        left=left,
        width=right - left,
        y=(bottom + size / 2) / (page.height or 1),
        size=size,
        is_bold=all(map(_BOLD.search, fonts)),
        is_monospaced=all(map(_MONOSPACED.search, fonts)) or _is_evenly_spaced(letters),
        is_italic=all(map(_ITALIC.search, fonts)),
        has_footnote_mark=has_footnote_mark,
        is_below_picture=any(
            0 < p.y0 - baseline < 3.5 * size and p.x0 < right and left < p.x1 for p in pictures
        ),
    )


def _is_evenly_spaced(letters: _Characters) -> bool:
    """Not every font has a name."""
    is_varied = len({letter.get_text() for letter in letters if letter.get_text().islower()}) > 5
    return is_varied and len({round(letter.width, 1) for letter in letters}) == 1


def _with_text(run: _Characters) -> Iterator[tuple[LTChar, str]]:
    """Each character with its text, after the space that a gap stands for, and with its accent on it."""
    accent, last = "", None
    for character, following in zip(run, [*run[1:], None], strict=True):
        text = character.get_text()
        is_accent = len(text) == 1 and ord(text) in _ACCENTS
        if is_accent and following and following.x0 < character.x1 - character.width / 2:
            accent = text.translate(_ACCENTS)
            continue
        if accent:
            text, accent = unicodedata.normalize("NFC", text.replace("ı", "i") + accent), ""
        is_apart = last and character.x0 - last.x1 > _NARROWEST_SPACE * max(character.width, character.height)
        yield character, f" {text}" if is_apart else text
        last = character
