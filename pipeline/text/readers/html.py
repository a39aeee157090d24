"""The prose of a web page."""

import codecs
import re

from lxml import etree

from ...errors import InputError
from . import limits
from .marking import BLOCKS, IGNORE, MARKER, Marked, names
from .model import Prose
from .paragraphs import LINE_BREAK, LOWEST_LEVEL, SOFT_BREAK, Paragraphs, Piece, collapsed
from .source import InputFile, damage_reported

_Element = etree._Element


_LEVELS = {f"h{level}": level for level in range(1, 7)} | dict.fromkeys(["summary", "dt"], LOWEST_LEVEL)
_HEADINGS = {*_LEVELS, "hgroup", "header", "hr"}
_NOT_PROSE = names("pre figure figcaption caption nav footer aside address menu dialog legend")
# These vanish without breaking the sentence that they stand in.
_UNSEEN = names("noscript template svg canvas object video audio button select label")
_UNSEEN |= names("del s strike rt rp annotation")
_FURNITURE = names(
    "navigation banner contentinfo complementary search dialog alertdialog heading doc-endnotes",
    "nav navbar navbox menu sidebar header footer site-header site-footer breadcrumb breadcrumbs toc",
    "cookie cookies cookie-banner cookie-notice advert advertisement ad ads share comments caption",
    "footnotes footnote-ref references reflist mw-editsection hatnote sr-only visually-hidden",
    "msotitle msocaption math",
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w-]{1,30})""", re.IGNORECASE | re.ASCII)


def read_html(source: InputFile) -> Prose:
    markup = source.text(limits.HTML_CHARACTERS, declared=_declared_encoding(source.opening))
    if len(markup) > limits.HTML_CHARACTERS:
        raise InputError(f"it has more than {limits.HTML_CHARACTERS:,} characters. Split the page.")
    if markup.count("<") > limits.HTML_TAGS:
        raise InputError(f"it has more than {limits.HTML_TAGS:,} tags. Split the page.")
    marked = Marked(markup)
    marked.feed(markup)
    return prose_of(marked, source.name)


def prose_of(marked: Marked, name: str) -> Prose:
    root = _parse(marked.html())
    page = _Page(name, root)
    for part in _main_parts(root):
        page.walk(part, is_item=False, is_bold=False, is_link=False)
        page.end_paragraph(is_item=False)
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


def _text(element: _Element) -> str:
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


def _size(element: _Element) -> int:
    return len("".join(_text(element).split()))


def _main_parts(root: _Element) -> list[_Element]:
    """The part that the page marks as its content, or else all of it."""
    for element in root.iter("*"):
        if (element.tag == "main" or element.get("role") == "main") and not _is_hidden(element):
            return [element] if _size(element) else [root]
    articles = list(root.iter("article"))
    if len(articles) == 1 and 2 * _paragraph_size(articles[0]) > _paragraph_size(root):
        return articles
    return [root]


def _paragraph_size(element: _Element) -> int:
    return sum(len(_text(paragraph)) for paragraph in element.iter("p"))


def _is_hidden(element: _Element) -> bool:
    return (
        element.get("hidden") is not None
        or element.get("aria-hidden") == "true"
        or _HIDDEN.search(element.get("style", "")) is not None
    )


def _is_layout(table: _Element) -> bool:
    """Old pages and e-mails set their prose in tables."""
    if table.get("role") == "presentation":
        return True
    cells = [cell for rows in (table, *table) for row in rows.findall("tr") for cell in row.iterchildren("*")]
    if any(cell.tag == "th" for cell in cells):
        return False
    return len(cells) == 1 or any(
        len(cell.findall("p")) > 1 or any(child.tag in ("table", "h1", "h2") for child in cell)
        for cell in cells
    )


class _Page:
    def __init__(self, name: str, root: _Element) -> None:
        self.paragraphs = Paragraphs(name)
        self._paragraph_size = _paragraph_size(root)
        self._pieces: list[Piece] = []
        self._all_bold = self._all_links = True

    def walk(self, element: _Element, *, is_item: bool, is_bold: bool, is_link: bool) -> None:
        self._pieces.append(Piece(element.text or ""))
        for child in element:
            tag, tail = child.tag, child.tail or ""
            if tag in BLOCKS:
                self.end_paragraph(is_item=is_item)
            if not isinstance(tag, str):
                tail = self._write(child.text or "", tail, is_bold, is_link)
            elif tag in _HEADINGS:
                self._skip_heading(child)
            elif tag == "br":
                self._pieces.append(LINE_BREAK if child.get("soft") is None else SOFT_BREAK)
            elif tag == "table" and not _is_layout(child):
                self.paragraphs.skip_table(_size(child))
            elif not self._is_left_out(child):
                in_item = is_item or tag in ("li", "dd", "td")
                in_link = is_link or (tag == "a" and child.get("href") is not None)
                self.walk(child, is_item=in_item, is_bold=is_bold or tag in ("b", "strong"), is_link=in_link)
                if tag in BLOCKS:
                    self.end_paragraph(is_item=in_item)
            if tail:
                self._pieces.append(Piece(tail))

    def end_paragraph(self, *, is_item: bool) -> None:
        if not self._all_links:
            self.paragraphs.add(list(collapsed(self._pieces)), is_item=is_item, is_bold=self._all_bold)
        self._pieces.clear()
        self._all_bold = self._all_links = True

    def _skip_heading(self, element: _Element) -> None:
        self.paragraphs.skip_heading()
        for heading in element.iter(*_LEVELS):
            self.paragraphs.skip_heading(_text(heading).strip().rstrip("¶"), _LEVELS[str(heading.tag)])

    def _write(self, comment: str, tail: str, is_bold: bool, is_link: bool) -> str:
        """Takes the piece of text that a comment announces, and returns what follows it."""
        if comment == IGNORE:
            self.paragraphs.ignore_next()
        if not (marker := MARKER.fullmatch(comment)):
            return tail
        start, end, length = map(int, marker.groups())
        self._pieces.append(Piece(tail[:length], start, end))
        if any(map(str.isalnum, tail)):
            self._all_bold &= is_bold
            self._all_links &= is_link
        return tail[length:]

    def _is_left_out(self, element: _Element) -> bool:
        if element.tag in _NOT_PROSE or element.tag in _UNSEEN:
            return True
        if element.tag == "sup" and element.find("a") is not None:
            return True
        if not element.attrib:
            return False
        labels = " ".join(element.get(key, "") for key in ("role", "class", "id")).lower().split()
        if _FURNITURE.isdisjoint(labels) and not _is_hidden(element):
            return False
        # A wrapper around nearly all the prose may be called "sidebar", or be hidden until a script runs.
        return _paragraph_size(element) <= 0.9 * self._paragraph_size
