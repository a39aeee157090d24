"""The lines of a PDF's text layer, in reading order, with their type and place."""

import io
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median
from typing import Any

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTFigure, LTImage, LTItem, LTPage, LTTextLineHorizontal
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import LITERALS_FLATE_DECODE, stream_value

from ...errors import InputError
from . import limits
from .model import Prose
from .pdf_layout import Line, prose_of
from .source import InputFile, damage_reported

log = logging.getLogger("coherence")
# Without a handler, pdfminer's remarks on fonts and colours would be printed.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())

_BOLD = re.compile(r"bold|black|medi|cmbx", re.IGNORECASE)
_MONOSPACED = re.compile(r"courier|mono|consol|menlo|cmtt", re.IGNORECASE)
_UNMAPPED = "\ufffd"
# In letter widths. A wider gap parts two cells of a table.
_WIDEST_SPACE = 6.0
_NARROWEST_SPACE = 0.1
# In type sizes: how far an index or a fraction may stand above, below or behind the rest of its line.
_RISE, _BACKSTEP = 0.9, 4.0
# Fewer characters at an angle are a watermark, a stamp or a chart's labels.
_TURNED_CHARACTERS = 300


def read_pdf(source: InputFile) -> Prose:
    lines: list[Line] = []
    scanned, turned = [], []
    with damage_reported("PDF"):
        for number, page in enumerate(_pages(source), 1):
            characters = list(_characters(page))
            upright = list(filter(_is_upright, characters))
            found = [_line(run, page, number) for run in _runs(upright) if not _is_blank(run)]
            lines += found
            if len(characters) - len(upright) > _TURNED_CHARACTERS:
                turned.append(number)
            elif sum(len(line.text) for line in found) < 20 and _has_image(page):
                scanned.append(number)
    if turned and not lines:
        raise InputError("all its text is set at an angle. Rotate its pages.")
    text = "".join(line.text for line in lines)
    if not text or (scanned and len(text) < 20 * len(scanned)):
        raise InputError("it has no text layer, so it is probably a scan. Run OCR on it first.")
    if text.count(_UNMAPPED) > len(text) / 4:
        raise InputError("its fonts do not say which letters they draw. Run OCR on it first.")
    if scanned:
        log.warning(
            "%s has %d page(s) of pictures with no text, from page %d. If they are scans, run OCR first.",
            source.name,
            len(scanned),
            scanned[0],
        )
    if turned:
        log.warning(
            "%s has %d page(s) with text at an angle, from page %d, which was left out. Rotate them.",
            source.name,
            len(turned),
            turned[0],
        )
    return prose_of(lines, source.name)


class _Device(PDFPageAggregator):
    """Stops at the limit while drawing, before a page of endless text has filled the memory."""

    characters = 0
    on_page = 0

    def render_char(self, *arguments: Any, **keywords: Any) -> float:
        self.characters += 1
        self.on_page += 1
        limits.check_document(self.characters)
        if self.on_page > limits.PDF_PAGE_CHARACTERS:
            raise InputError(
                f"a page has more than {limits.PDF_PAGE_CHARACTERS:,} characters. Save the document as text."
            )
        return super().render_char(*arguments, **keywords)

    def handle_undefined_char(self, font: object, cid: int) -> str:
        return _UNMAPPED

    def paint_path(self, *arguments: Any, **keywords: Any) -> None:
        """Drawings hold no prose, and a chart can have millions of strokes."""


class _Interpreter(PDFPageInterpreter):
    def execute(self, streams: Sequence[object]) -> None:
        """Measures a page's content first, as pdfminer unpacks it with no bound."""
        for stream in map(stream_value, streams):
            filters = stream.get_filters() if stream.rawdata and not stream.decipher else []
            if stream.rawdata and filters and filters[0][0] in LITERALS_FLATE_DECODE:
                most = max(limits.FREE_BYTES, limits.EXPANSION * len(stream.rawdata))
                try:
                    size = len(zlib.decompressobj().decompress(stream.rawdata, most + 1))
                except zlib.error:
                    continue
                limits.check_expansion(len(stream.rawdata), size)
        super().execute(streams)


def _pages(source: InputFile) -> Iterator[LTPage]:
    try:
        document = PDFDocument(PDFParser(io.BytesIO(source.binary().read())))
    except PDFEncryptionError as error:
        raise InputError("it has a password. Save a copy without one.") from error
    pages = list(islice(PDFPage.create_pages(document), limits.PDF_PAGES + 1))
    if len(pages) > limits.PDF_PAGES:
        raise InputError(f"it has more than {limits.PDF_PAGES:,} pages. Split it into smaller documents.")
    resources = PDFResourceManager()
    device = _Device(resources)
    for page in pages:
        device.on_page = 0
        _Interpreter(resources, device).process_page(page)
        yield device.get_result()


def _has_image(item: LTItem) -> bool:
    return isinstance(item, LTImage) or (isinstance(item, LTPage | LTFigure) and any(map(_has_image, item)))


def _characters(item: LTItem) -> Iterator[LTChar]:
    if isinstance(item, LTChar):
        yield item
    elif isinstance(item, LTPage | LTFigure):
        for child in item:
            yield from _characters(child)


def _is_upright(character: LTChar) -> bool:
    return abs(character.matrix[1]) <= 0.1 * abs(character.matrix[0])


def _is_blank(run: list[LTChar]) -> bool:
    return not any(character.get_text().strip() for character in run)


def _runs(characters: list[LTChar]) -> Iterator[list[LTChar]]:
    """Each line's characters, in the order drawn, which is nearly always the order of reading.

    pdfminer's own ordering by place moves indented and loosely set lines out of their paragraphs, and its
    grouping by boxes breaks a line at every mathematical symbol. This goes by baselines.
    """
    run: list[LTChar] = []
    for character in characters:
        if run and not _continues(run, character):
            yield run
            run = []
        run.append(character)
    yield run


def _continues(run: list[LTChar], character: LTChar) -> bool:
    first, last = run[0], run[-1]
    size, width = max(first.size, character.size), max(last.width, character.width)
    return (
        abs(character.matrix[5] - first.matrix[5]) <= _RISE * size
        and -_BACKSTEP * max(size, width) <= character.x0 - last.x1 <= _WIDEST_SPACE * width
    )


def _line(run: list[LTChar], page: LTPage, number: int) -> Line:
    line = LTTextLineHorizontal(_NARROWEST_SPACE)
    for character in run:
        line.add(character)
    letters = [character for character in run if character.get_text().strip()]
    bottom = median(letter.y0 for letter in letters)
    [(size, _)] = Counter(round(letter.size, 1) for letter in letters).most_common(1)
    fonts = {str(letter.fontname) for letter in letters}
    # Small raised digits are footnote marks, and would stick to the word before them.
    text = "".join(
        item.get_text()
        for item in line
        if not (
            isinstance(item, LTChar)
            and item.get_text().isdigit()
            and item.size < 0.85 * size
            and item.y0 > bottom + 0.25 * size
        )
    )
    return Line(
        text=" ".join(text.split()),
        page=number,
        left=line.x0,
        width=line.width,
        level=(bottom + size / 2) / (page.height or 1),
        size=size,
        is_bold=all(map(_BOLD.search, fonts)),
        is_monospaced=all(map(_MONOSPACED.search, fonts)),
    )
