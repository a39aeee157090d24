"""The prose of a web page."""

import codecs
import re
from typing import NamedTuple

from lxml import etree

from ..errors import InputError
from . import formulas, limits
from .furniture import Furniture, text_of
from .marking import BLOCKS, IGNORE, MARKER, Marked, names
from .model import Prose
from .paragraphs import LINE_BREAK, LOWEST_LEVEL, OMITTED, SOFT_BREAK, Paragraphs, Piece, collapsed
from .prose import ends_sentence
from .source import InputFile, damage_reported

_Element = etree._Element


_LEVELS = {f"h{level}": level for level in range(1, 7)} | dict.fromkeys(["summary", "dt"], LOWEST_LEVEL)
_HEADINGS = {*_LEVELS, "hgroup", "header", "hr"}
_NOT_PROSE = names("pre figure figcaption caption nav footer aside address menu dialog legend")
# These vanish without breaking the sentence that they stand in.
_UNSEEN = names("noscript template svg canvas object video audio button select label")
_UNSEEN |= names("del s strike rt rp annotation")
_PROSE_BLOCKS = names("p li dd td blockquote")
_FORMULAS = names("math katex katex-display mwe-math-element mathjax mathjax_display stemblock")
_TEX = re.compile(r"\\\((.{1,1000}?)\\\)", re.DOTALL)
_FRAGMENT_WORDS = 12
_NOTICE = re.compile(
    r"\W*(?:advert(?:isement)?s?|sponsored(?: content)?|share(?: this)?(?: \w+)?|loading|(?:\w+ ){0,3}continues? "
    r"(?:reading )?(?:below|after)(?: \w+){0,2}|\d+ min(?:ute)?s? read)\W*",
    re.IGNORECASE,
)
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w-]{1,30})""", re.IGNORECASE | re.ASCII)


def read_html(source: InputFile) -> Prose:
    markup = source.text(limits.HTML_CHARACTERS, declared=_declared_encoding(source.opening))
    if len(markup) > limits.HTML_CHARACTERS:
        raise InputError(f"it has more than {limits.HTML_CHARACTERS:,} characters. Split the page.")
    if markup.count("<") > limits.HTML_TAGS:
        raise InputError(f"it has more than {limits.HTML_TAGS:,} tags. Split the page.")
    marked = Marked(markup)
    marked.feed(markup)
    return prose_of(marked, source.name, is_page=True)


def prose_of(marked: Marked, name: str, *, is_page: bool = False) -> Prose:
    root = _parse(marked.html())
    furniture = Furniture(root)
    part = furniture.main_part()
    page = _Page(name, furniture, is_page=is_page, has_paragraphs=part.find(".//p") is not None)
    page.walk(part, _Within())
    page.end_paragraph(_Within())
    return page.paragraphs.prose(marked.trace())


def _declared_encoding(opening: str) -> str | None:
    try:
        name = codecs.lookup(match[1]).name if (match := _CHARSET.search(opening)) else "utf-8"
        # Fails for codecs that are not character sets.
        b"\xe9".decode(name, "replace")
    except (LookupError, UnicodeError):
        return None
    # Browsers read pages that claim to be Latin-1 or ASCII as Windows-1252.
    return None if name.startswith(("utf", "ascii")) or name == "iso8859-1" else name


def _parse(markup: str) -> _Element:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    with damage_reported("HTML"):
        root = etree.fromstring(markup.encode(errors="replace"), parser)
    level = [root]
    for _ in range(limits.HTML_NESTING):
        level = [child for parent in level for child in parent.iterchildren("*")]
    if level:
        raise InputError(f"its tags are nested more than {limits.HTML_NESTING} deep. Close the open tags.")
    return root


def _is_layout(table: _Element) -> bool:
    """Old pages and e-mails set their prose in tables."""
    if table.get("role") == "presentation" or table.find('*/td[@class="icon"]') is not None:
        return True
    cells = [cell for rows in (table, *table) for row in rows.findall("tr") for cell in row.iterchildren("*")]
    if any(cell.tag == "th" for cell in cells):
        return False
    return len(cells) == 1 or any(
        len(cell.findall("p")) > 1 or any(child.tag in ("table", "h1", "h2") for child in cell)
        for cell in cells
    )


class _Within(NamedTuple):
    """The kinds of element that some text stands in."""

    item: bool = False
    bold: bool = False
    link: bool = False
    paragraph: bool = False

    def entering(self, element: _Element) -> "_Within":
        tag = element.tag
        # In a table that lays out a page, a paragraph is no item.
        is_laid_out = tag == "p" and next(element.iterancestors("li", "dd"), None) is None
        return _Within(
            (self.item and not is_laid_out) or tag in ("li", "dd", "td"),
            self.bold or tag in ("b", "strong"),
            self.link or (tag == "a" and element.get("href") is not None),
            self.paragraph or tag in _PROSE_BLOCKS,
        )


class _Page:
    def __init__(self, name: str, furniture: Furniture, *, is_page: bool, has_paragraphs: bool) -> None:
        self.paragraphs = Paragraphs(name)
        self._furniture = furniture
        self._is_page = is_page
        self._drops_fragments = is_page and has_paragraphs
        self._pieces: list[Piece] = []
        self._all_bold = True
        self._linked = self._unlinked = 0

    def walk(self, element: _Element, within: _Within) -> None:
        self._pieces.append(Piece(element.text or ""))
        for child in element:
            tail = child.tail or ""
            if isinstance(child.tag, str):
                self._element(child, within)
            elif child.text == IGNORE:
                self.paragraphs.ignore_next()
            elif marker := MARKER.fullmatch(child.text or ""):
                start, end, length = map(int, marker.groups())
                self._write(Piece(tail[:length], start, end), within)
                tail = tail[length:]
            if tail:
                self._pieces.append(Piece(tail))

    def end_paragraph(self, within: _Within) -> None:
        if self._unlinked:
            pieces = collapsed(self._pieces)
            if not (self._drops_fragments and self._is_fragment(pieces, within)):
                self.paragraphs.add(pieces, is_item=within.item, is_bold=self._all_bold)
        self._pieces.clear()
        self._all_bold = True
        self._linked = self._unlinked = 0

    def _element(self, element: _Element, within: _Within) -> None:
        tag = str(element.tag)
        if tag in BLOCKS:
            self.end_paragraph(within)
        if tag in _HEADINGS:
            self.paragraphs.skip_heading()
            for heading in element.iter(*_LEVELS):
                self.paragraphs.skip_heading(text_of(heading).strip().rstrip("¶"), _LEVELS[str(heading.tag)])
        elif tag == "br":
            self._pieces.append(LINE_BREAK if element.get("soft") is None else SOFT_BREAK)
        elif tag == "table" and not _is_layout(element):
            self.paragraphs.skip_table(len("".join(text_of(element).split())))
        elif tag in ("math", "mjx-container") or _FORMULAS.intersection(_classes(element)):
            self._formula(element, within)
        elif tag in _NOT_PROSE or tag in _UNSEEN or self._furniture.holds(element) or self._is_mark(element):
            self._pieces.append(OMITTED)
        else:
            inner = within.entering(element)
            self.walk(element, inner)
            if tag in BLOCKS:
                self.end_paragraph(inner)

    def _write(self, piece: Piece, within: _Within) -> None:
        # MathJax and KaTeX find their formulas in the text.
        if self._is_page and (parts := list(_TEX.finditer(piece.text))):
            done = 0
            for found in parts:
                formula = piece.cut(*found.span(1))._replace(text=formulas.from_tex(found[1]))
                self._pieces += [piece.cut(done, found.start()), formula]
                done = found.end()
            self._pieces.append(piece.cut(done, len(piece.text)))
        else:
            self._pieces.append(piece)
        if any(map(str.isalnum, piece.text)):
            self._all_bold &= within.bold
            self._linked += len(piece.text) * within.link
            self._unlinked += len(piece.text) * (not within.link)

    def _formula(self, element: _Element, within: _Within) -> None:
        """Pages hold a formula several times over, as MathML, as a picture and as TeX. One is read."""
        math = next(element.iter("math"), None)
        is_display = any("display" in name for name in _classes(element)) or element.tag in BLOCKS
        if is_display or (math is not None and math.get("display") == "block"):
            self.end_paragraph(within)
            self.paragraphs.skip_formula()
            return
        spans = [
            found
            for comment in element.iter(etree.Comment)
            if (found := MARKER.fullmatch(comment.text or ""))
        ]
        if math is not None:
            text = "".join(formulas.from_xml(math).split())
        else:
            # MathJax's own drawing is followed by a script with the same formula.
            tex = "" if "mathjax" in _classes(element) else text_of(element).strip().strip("$")
            text = formulas.from_tex(tex.removeprefix("\\(").removesuffix("\\)"))
        if spans:
            self._write(Piece(text, int(spans[0][1]), int(spans[-1][2])), within)

    def _is_mark(self, element: _Element) -> bool:
        """Whether it is a raised mark for a note. A power gets its `^` here."""
        if element.tag == "a":
            return len(element) == 1 and element[0].tag == "sup" and not (element[0].tail or "").strip()
        if element.tag != "sup" or element.find("a") is not None:
            return element.tag == "sup"
        text = text_of(element)
        read = formulas.raised("".join(piece.text[-6:] for piece in self._pieces[-6:]), text)
        self._pieces.append(Piece(read.removesuffix(text)))
        return not read

    def _is_fragment(self, pieces: list[Piece], within: _Within) -> bool:
        """On a page that has paragraphs, a few words outside them or around links are a label or a button."""
        text = "".join(piece.text for piece in pieces).strip()
        if text.count(" ") < _FRAGMENT_WORDS and _NOTICE.fullmatch(text):
            return True
        if ends_sentence(text) or text.endswith(":") or self._all_bold:
            return False
        return self._linked > self._unlinked or (not within.paragraph and text.count(" ") < _FRAGMENT_WORDS)


def _classes(element: _Element) -> list[str]:
    return element.get("class", "").lower().split()
