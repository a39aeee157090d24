"""The text layer of a PDF, read within the limits."""

import io
import logging
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTFigure, LTImage, LTItem, LTPage
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdffont import PDFFont, PDFType3Font
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import LITERALS_FLATE_DECODE, dict_value, stream_value

from ..errors import InputError
from ..runtime import cancellation
from . import limits
from .model import Prose
from .pdf_layout import prose_of
from .pdf_lines import Line, Typesetting
from .source import InputFile, damage_reported

log = logging.getLogger("coherence")
# Without a handler, pdfminer's remarks on fonts and colours would be printed.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())

_Item = TypeVar("_Item")

_UNMAPPED = "\ufffd"
# Fewer characters at an angle are a watermark, a stamp or a chart's labels.
_TURNED_CHARACTERS = 300
_MOST_PICTURES = 100
_CODE_NAME = re.compile(r"a[0-9]{1,3}|\.notdef")
# TeX's two encodings agree with Latin-1 on letters, and have their ligatures in different places.
_TEX_LETTERS = {code: chr(code) for code in (*range(32, 127), *range(192, 255))}
_TEX_LETTERS |= dict(enumerate("ﬀﬁﬂﬃﬄ“”", 11)) | dict(enumerate("ﬀﬁﬂﬃﬄ", 27)) | {21: "–", 22: "—"}
# What fonts with no map, or a wrong one, give: dingbats and private characters.
_UNREAD = re.compile(f"[{_UNMAPPED}\u2700-\u27bf\ue000-\uf8ff]")


def read_pdf(source: InputFile) -> Prose:
    lines: list[Line] = []
    typesetting = Typesetting()
    scanned, turned = [], []
    with damage_reported("PDF"):
        for number, page in enumerate(_pages(source), 1):
            cancellation.checkpoint()
            characters = list(_drawn(page, LTChar))
            upright = list(filter(_is_upright, characters))
            pictures = list(islice(_drawn(page, LTImage), _MOST_PICTURES))
            found = typesetting.lines(upright, pictures, page, number)
            lines += found
            if len(characters) - len(upright) > _TURNED_CHARACTERS:
                turned.append(number)
            elif sum(len(line.text) for line in found) < 20 and pictures:
                scanned.append(number)
    if turned and not lines:
        raise InputError("all its text is set at an angle. Rotate its pages.")
    text = "".join(line.text for line in lines)
    if not text or (scanned and len(text) < 20 * len(scanned)):
        raise InputError("it has no text layer, so it is probably a scan. Run OCR on it first.")
    if len(_UNREAD.findall(text)) > len(text) / 4:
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
    resources = _Fonts()
    device = _Device(resources)
    for page in pages:
        device.on_page = 0
        _Interpreter(resources, device).process_page(page)
        yield device.get_result()


def _drawn(item: LTItem, kind: type[_Item]) -> Iterator[_Item]:
    if isinstance(item, kind):
        yield item
    elif isinstance(item, LTPage | LTFigure):
        for child in item:
            yield from _drawn(child, kind)


def _is_upright(character: LTChar) -> bool:
    return abs(character.matrix[1]) <= 0.1 * abs(character.matrix[0])
