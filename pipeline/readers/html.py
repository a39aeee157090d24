"""HTML: the prose of a web page, without its boilerplate."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lxml import etree

from ..errors import InputError
from .builder import LOWEST_LEVEL, ProseBuilder, TextRun, math_to_text, superscript, tex_to_text
from .markup import BLOCK_TAGS, IGNORE_COMMENT, POSITION_COMMENT, HtmlWriter
from .passage import Prose
from .streams import InputFile, check_limit, parse_errors
from .text import ends_sentence, word_set

_Element = etree._Element

MAX_CHARACTERS = 16_000_000
MAX_TAGS = 500_000
MAX_DEPTH = 250

_LEVELS = {f"h{level}": level for level in range(1, 7)} | dict.fromkeys(["summary", "dt"], LOWEST_LEVEL)
_SECTION_BREAKS = {*_LEVELS, "hgroup", "header", "hr"}
_LEFT_OUT = word_set(
    "pre figure figcaption caption nav footer aside address menu dialog legend noscript template svg canvas",
    "object video audio button select label del s strike rt rp annotation",
)
_PROSE_BLOCKS = word_set("p li dd td blockquote")
_FORMULAS = word_set("math katex katex-display mwe-math-element mathjax mathjax_display stemblock")
_TEX = re.compile(r"\\\((.{1,1000}?)\\\)", re.DOTALL)
_FRAGMENT_WORDS = 12
_NOTICE = re.compile(
    r"\W*(?:advert(?:isement)?s?|sponsored(?: content)?|share(?: this)?(?: \w+)?|loading|(?:\w+ ){0,3}continues? "
    r"(?:reading )?(?:below|after)(?: \w+){0,2}|\d+ min(?:ute)?s? read)\W*",
    re.IGNORECASE,
)
_WORDS_OR_SPACE = re.compile(r"([^ \t\r\n\f]++(?: [^ \t\r\n\f]++)*+)|[ \t\r\n\f]+")
_CLOSING_PUNCTUATION = re.compile(r"[.,;:!?)](?!\w)")
_LINE_BREAK = TextRun("\n")
# The end of a line of source. Two of them, around something left out, do not make a blank line.
_SOFT_BREAK = TextRun("\n")
# Something left out, which takes the space before it along if punctuation follows.
_OMITTED = TextRun("")

# Boilerplate is known by these whole roles, classes and ids.
_BOILERPLATE_NAMES = word_set(
    "navigation banner contentinfo complementary search dialog alertdialog heading doc-endnotes doc-noteref",
    "doc-footnote doc-bibliography nav navbar navbox menu sidebar header footer site-header site-footer toc",
    "breadcrumb breadcrumbs cookie cookies cookie-banner cookie-notice advert advertisement ad ads share",
    "comments caption footnotes footnote-ref footnote-reference references reflist mw-editsection hatnote",
    "sr-only visually-hidden screen-reader-text noprint msotitle msocaption headerlink admonition-title",
    "markdown-alert-title alert-title callout-title author date katex-html mathjax_preview widget-area adsbygoogle",
    "footnote sdfootnote sdfootnote-western msofootnotetext msoendnotetext",
)
# And by these words within a block's classes, as in `ad-slot` and `shareBar`.
_BOILERPLATE_WORDS = word_set(
    "ad ads adsbygoogle advert adverts advertisement advertising sponsor sponsored promo outbrain taboola",
    "share sharing sharedaddy social newsletter subscribe subscription signup paywall donate related",
    "relatedposts recommended recommendations trending byline bio meta metadata tags categories caption",
    "credit cookie cookies consent gdpr popup modal breadcrumb breadcrumbs pagination pager nav navbar",
    "navigation footer sidebar copyright feedback toolbar pullquote",
)
_COMMENT_WORDS = word_set("comment comments commentlist replies respond responses disqus")
# `has-sidebar` and `tag-social` describe the text that they hold.
_DESCRIPTION = re.compile(r"(?:has|with|no|is|not|tag|category|topic|type|format|level|language)[-_]|.*[:\[]")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_LABEL_CHARACTERS = 80
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def read_html(source: InputFile) -> Prose:
    markup = source.text(MAX_CHARACTERS, is_html=True)
    check_limit(len(markup), MAX_CHARACTERS, "characters", "Split the page.")
    check_limit(markup.count("<"), MAX_TAGS, "tags", "Split the page.")
    html = HtmlWriter(markup)
    html.feed(markup)
    return extract_prose(html, is_page=True)


def extract_prose(html: HtmlWriter, *, is_page: bool = False) -> Prose:
    """`is_page` is False for HTML that was converted from another markup language."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    with parse_errors("HTML"):
        root = etree.fromstring("".join(html.parts).encode(errors="replace"), parser)
    if root.xpath("/".join("*" * MAX_DEPTH)):
        raise InputError(f"its tags are nested more than {MAX_DEPTH} deep. Close the open tags.")
    page = _Page(root, is_page)
    page.walk(page.main, _Context())
    page.end_paragraph(_Context())
    for text in html.skipped:
        page.builder.skip(text)
    return page.builder.build(html.source_map())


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


class _Context(NamedTuple):
    """The kinds of element that enclose some text."""

    item: bool = False
    cell: bool = False
    bold: bool = False
    link: bool = False
    paragraph: bool = False

    def entering(self, element: _Element) -> "_Context":
        tag = element.tag
        return _Context(
            self.item or tag in ("li", "dd"),
            (self.cell and tag not in ("p", "li", "dd")) or tag == "td",
            self.bold or tag in ("b", "strong"),
            self.link or (tag == "a" and element.get("href") is not None),
            self.paragraph or tag in _PROSE_BLOCKS,
        )


class _Page:
    """Walks the tree, and gives each paragraph to the builder."""

    def __init__(self, root: _Element, is_page: bool) -> None:
        self.builder = ProseBuilder()
        self._boilerplate = _Boilerplate(root)
        self.main = self._boilerplate.main_content()
        self._is_page = is_page
        self._drops_fragments = is_page and self.main.find(".//p") is not None
        self._runs: list[TextRun] = []
        self._all_bold = True
        self._linked = self._unlinked = 0

    def walk(self, element: _Element, context: _Context) -> None:
        self._runs.append(TextRun(element.text or ""))
        for child in element:
            tail = child.tail or ""
            if isinstance(child.tag, str):
                self._element(child, context)
            elif child.text == IGNORE_COMMENT:
                self.builder.ignore_next = True
            elif marker := POSITION_COMMENT.fullmatch(child.text or ""):
                start, end, length = map(int, marker.groups())
                self._write(TextRun(tail[:length], start, end), context)
                tail = tail[length:]
            if tail:
                self._runs.append(TextRun(tail))

    def end_paragraph(self, context: _Context) -> None:
        if self._unlinked:
            runs = _collapse_spaces(self._runs)
            # In a table that lays out a page, what is neither a paragraph nor a sentence is a label.
            is_label = context.cell and not ends_sentence("".join(run.text for run in runs))
            if not is_label and not (self._drops_fragments and self._is_fragment(runs, context)):
                self.builder.add(runs, is_item=context.item, is_bold=self._all_bold)
        self._runs.clear()
        self._all_bold = True
        self._linked = self._unlinked = 0

    def _element(self, element: _Element, context: _Context) -> None:
        tag = str(element.tag)
        if tag in BLOCK_TAGS:
            self.end_paragraph(context)
        if tag in _SECTION_BREAKS:
            self.builder.heading()
            for heading in element.iter(*_LEVELS):
                self.builder.heading(_text_of(heading).strip().rstrip("¶"), _LEVELS[str(heading.tag)])
        elif tag == "br":
            self._runs.append(_LINE_BREAK if element.get("soft") is None else _SOFT_BREAK)
        elif tag == "table" and not _is_layout(element):
            self._skip(element)
        elif tag in ("math", "mjx-container") or _FORMULAS.intersection(_classes(element)):
            self._formula(element, context)
        elif tag in _LEFT_OUT or self._boilerplate.matches(element) or self._is_footnote_mark(element):
            self._runs.append(_OMITTED)
            if tag in ("pre", "figure"):
                self._skip(element)
        else:
            inner = context.entering(element)
            self.walk(element, inner)
            if tag in BLOCK_TAGS:
                self.end_paragraph(inner)

    def _skip(self, element: _Element) -> None:
        """Counts a table or a code block, which may be in a figure."""
        block = next(element.iter("pre", "table"), None)
        if block is not None and not self._boilerplate.matches(element):
            # Cells and lines need no white space between their tags.
            for part in block.iter("br", *BLOCK_TAGS):
                part.text = f" {part.text or ''}"
            self.builder.skip(_text_of(block))

    def _write(self, run: TextRun, context: _Context) -> None:
        # MathJax and KaTeX find their formulas in the text.
        done = 0
        for found in _TEX.finditer(run.text) if self._is_page else ():
            formula = run.cut(*found.span(1))._replace(text=tex_to_text(found[1]))
            self._runs += [run.cut(done, found.start()), formula]
            done = found.end()
        self._runs.append(run.cut(done, len(run.text)))
        if any(map(str.isalnum, run.text)):
            self._all_bold &= context.bold
            self._linked += len(run.text) * context.link
            self._unlinked += len(run.text) * (not context.link)

    def _formula(self, element: _Element, context: _Context) -> None:
        """Pages hold a formula several times over, as MathML, as a picture and as TeX. One is read."""
        math = next(element.iter("math"), None)
        is_display = any("display" in name for name in _classes(element)) or element.tag in BLOCK_TAGS
        if is_display or (math is not None and math.get("display") == "block"):
            self.end_paragraph(context)
            self.builder.display_math()
            return
        comments = (POSITION_COMMENT.fullmatch(comment.text or "") for comment in element.iter(etree.Comment))
        spans = list(filter(None, comments))
        if math is not None:
            text = "".join(math_to_text(math).split())
        else:
            # MathJax's own drawing is followed by a script with the same formula.
            tex = "" if "mathjax" in _classes(element) else _text_of(element).strip().strip("$")
            text = tex_to_text(tex.removeprefix("\\(").removesuffix("\\)"))
        if spans:
            self._write(TextRun(text, int(spans[0][1]), int(spans[-1][2])), context)

    def _is_footnote_mark(self, element: _Element) -> bool:
        """Whether it is a footnote mark. An exponent gets its `^` here."""
        if element.tag == "a":
            return len(element) == 1 and element[0].tag == "sup" and not (element[0].tail or "").strip()
        if element.tag != "sup" or element.find("a") is not None:
            return element.tag == "sup"
        text = _text_of(element)
        read = superscript("".join(run.text[-6:] for run in self._runs[-6:]), text)
        self._runs.append(TextRun(read.removesuffix(text)))
        return not read

    def _is_fragment(self, runs: list[TextRun], context: _Context) -> bool:
        """On a page that has paragraphs, a few words outside them or around links are a label or a button."""
        text = "".join(run.text for run in runs).strip()
        if text.count(" ") < _FRAGMENT_WORDS and _NOTICE.fullmatch(text):
            return True
        if ends_sentence(text) or text.endswith(":") or self._all_bold:
            return False
        return self._linked > self._unlinked or (not context.paragraph and text.count(" ") < _FRAGMENT_WORDS)


def _classes(element: _Element) -> list[str]:
    return element.get("class", "").lower().split()


def _collapse_spaces(runs: Iterable[TextRun]) -> list[TextRun]:
    """Collapses white space as a browser does: only `_LINE_BREAK` and `_SOFT_BREAK` break a line."""
    kept: list[TextRun] = []
    gap, follows_omission = "", False
    for run in runs:
        follows_omission |= run is _OMITTED
        if run is _LINE_BREAK or run is _SOFT_BREAK:
            gap = gap.strip(" ") + "\n" * (run is _LINE_BREAK or "\n" not in gap)
            continue
        for found in _WORDS_OR_SPACE.finditer(run.text):
            if not found[1]:
                gap = gap or " "
                continue
            if follows_omission and kept and _CLOSING_PUNCTUATION.match(found[1]):
                kept[-1] = kept[-1].cut(0, len(kept[-1].text.rstrip()))
            elif gap:
                kept.append(TextRun(gap))
            kept.append(run.cut(*found.span()))
            gap, follows_omission = "", False
    return kept


class _Boilerplate:
    """Finds menus, adverts, share buttons and the like. It removes users' comments from `root` at once."""

    def __init__(self, root: _Element) -> None:
        self._root = root
        # They may be far longer than the text, so their size is no sign that they are the text.
        comments = _comment_sections(root)
        if sum(map(_paragraph_size, comments)) < _paragraph_size(root) or root.find(".//h1") is not None:
            for element in comments:
                element.clear(keep_tail=True)
        self._size = _paragraph_size(root)

    def main_content(self) -> _Element:
        """The part that the page marks as its content, or else all of it."""
        mains = self._root.xpath("//main | //*[@role='main']")
        part = next((main for main in mains if not _is_hidden(main) and _text_of(main).strip()), self._root)
        articles = list(part.iterdescendants("article"))
        titled = [article for article in articles if article.find(".//h1") is not None]
        if part is self._root and len(articles) == 1:
            titled = articles
        is_dominant = len(titled) == 1 and 2 * _paragraph_size(titled[0]) > _paragraph_size(part)
        return titled[0] if is_dominant else part

    def matches(self, element: _Element) -> bool:
        if element.tag == "form" and element.find(".//h1") is None:
            return _paragraph_size(element) < 0.2 * self._size
        labels = " ".join([element.get("role", ""), element.get("class", ""), _id(element)]).lower().split()
        if not _BOILERPLATE_NAMES.isdisjoint(labels) or _is_hidden(element):
            # A wrapper around nearly all the prose may be called "sidebar", or be hidden until a script runs.
            return _paragraph_size(element) <= 0.9 * self._size
        if element.tag not in BLOCK_TAGS or _BOILERPLATE_WORDS.isdisjoint(_class_words(element)):
            return False
        # An id may name the subject of a passage, such as `pagination`.
        is_only_in_id = _BOILERPLATE_WORDS.isdisjoint(_class_words(element, with_id=False))
        if is_only_in_id and _paragraph_size(element) > _LABEL_CHARACTERS:
            return False
        return element.find(".//h1") is None and _paragraph_size(element) <= 0.5 * self._size


def _text_of(element: _Element) -> str:
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


def _comment_sections(parent: _Element) -> list[_Element]:
    found = []
    for element in parent.iterchildren("*"):
        is_named = element.tag in BLOCK_TAGS and not _COMMENT_WORDS.isdisjoint(_class_words(element))
        if is_named and next(element.iter("h1", "main"), None) is None:
            found.append(element)
        else:
            found += _comment_sections(element)
    return found


def _class_words(element: _Element, *, with_id: bool = True) -> list[str]:
    labels = " ".join([element.get("class", ""), element.get("itemprop", ""), _id(element) * with_id]).split()
    return [word for label in labels if not _DESCRIPTION.match(label) for word in _words(label)]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _id(element: _Element) -> str:
    """The element's id, unless that only repeats the heading of a section, as in a manual's `related-work`."""
    name = element.get("id", "")
    title = next(element.iterchildren(*_HEADING_TAGS), None) if name else None
    if title is None or element.getparent() is None:
        return name
    is_slug = _words(name) and _words(name) == _words(_text_of(title))
    is_section = element.tag == "section" or "section" in element.get("class", "").split()
    return "" if is_slug and is_section and element.find(".//form") is None else name


def _paragraph_size(element: _Element) -> int:
    return sum(len(_text_of(paragraph)) for paragraph in element.iter("p"))


def _is_hidden(element: _Element) -> bool:
    has_attribute = "hidden" in element.attrib or element.get("aria-hidden") == "true"
    return has_attribute or bool(_HIDDEN.search(element.get("style", "")))
