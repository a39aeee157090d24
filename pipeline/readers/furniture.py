"""What a web page sets around its text: menus, adverts, share buttons and readers' comments."""

import re

from lxml import etree

from .marking import BLOCKS, names

_Element = etree._Element

# Whole roles, classes and ids.
_NAMES = names(
    "navigation banner contentinfo complementary search dialog alertdialog heading doc-endnotes doc-noteref",
    "doc-footnote doc-bibliography nav navbar navbox menu sidebar header footer site-header site-footer toc",
    "breadcrumb breadcrumbs cookie cookies cookie-banner cookie-notice advert advertisement ad ads share",
    "comments caption footnotes footnote-ref footnote-reference references reflist mw-editsection hatnote",
    "sr-only visually-hidden screen-reader-text noprint msotitle msocaption headerlink admonition-title",
    "markdown-alert-title alert-title callout-title author date katex-html mathjax_preview widget-area adsbygoogle",
    "footnote sdfootnote sdfootnote-western msofootnotetext msoendnotetext",
)
# Words within a block's classes, as in `ad-slot` and `shareBar`.
_WORDS = names(
    "ad ads adsbygoogle advert adverts advertisement advertising sponsor sponsored promo outbrain taboola",
    "share sharing sharedaddy social newsletter subscribe subscription signup paywall donate related",
    "relatedposts recommended recommendations trending byline bio meta metadata tags categories caption",
    "credit cookie cookies consent gdpr popup modal breadcrumb breadcrumbs pagination pager nav navbar",
    "navigation footer sidebar copyright feedback toolbar pullquote",
)
_COMMENT_WORDS = names("comment comments commentlist replies respond responses disqus")
# `has-sidebar` and `tag-social` describe the text that they hold.
_DESCRIPTION = re.compile(r"(?:has|with|no|is|not|tag|category|topic|type|format|level|language)[-_]|.*[:\[]")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_LABEL_CHARACTERS = 80
_TITLES = ("h1", "h2", "h3", "h4", "h5", "h6")


def text_of(element: _Element) -> str:
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


class Furniture:
    """Takes the readers' comments out of `root`, and tells the rest of its furniture."""

    def __init__(self, root: _Element) -> None:
        self._root = root
        # They may be far longer than the text, so their size is no sign that they are the text.
        comments = _comments(root)
        if sum(map(_paragraph_size, comments)) < _paragraph_size(root) or root.find(".//h1") is not None:
            for element in comments:
                element.clear(keep_tail=True)
        self._size = _paragraph_size(root)

    def main_part(self) -> _Element:
        """The part that the page marks as its content, or else all of it."""
        marked = self._root.xpath("//main | //*[@role='main']")
        part = next((main for main in marked if not _is_hidden(main) and text_of(main).strip()), self._root)
        articles = list(part.iterdescendants("article"))
        titled = [article for article in articles if article.find(".//h1") is not None]
        if part is self._root and len(articles) == 1:
            titled = articles
        is_dominant = len(titled) == 1 and 2 * _paragraph_size(titled[0]) > _paragraph_size(part)
        return titled[0] if is_dominant else part

    def holds(self, element: _Element) -> bool:
        if element.tag == "form" and element.find(".//h1") is None:
            return _paragraph_size(element) < 0.2 * self._size
        if not element.attrib:
            return False
        labels = " ".join([element.get("role", ""), element.get("class", ""), _id(element)]).lower().split()
        if not _NAMES.isdisjoint(labels) or _is_hidden(element):
            # A wrapper around nearly all the prose may be called "sidebar", or be hidden until a script runs.
            return _paragraph_size(element) <= 0.9 * self._size
        if element.tag not in BLOCKS or _WORDS.isdisjoint(_words(element)):
            return False
        # An id may name the subject of a passage, such as `pagination`.
        if _WORDS.isdisjoint(_words(element, with_id=False)) and _paragraph_size(element) > _LABEL_CHARACTERS:
            return False
        return element.find(".//h1") is None and _paragraph_size(element) <= 0.5 * self._size


def _comments(parent: _Element) -> list[_Element]:
    found = []
    for element in parent.iterchildren("*"):
        is_named = element.tag in BLOCKS and not _COMMENT_WORDS.isdisjoint(_words(element))
        if is_named and next(element.iter("h1", "main"), None) is None:
            found.append(element)
        else:
            found += _comments(element)
    return found


def _words(element: _Element, *, with_id: bool = True) -> list[str]:
    labels = " ".join([element.get("class", ""), element.get("itemprop", ""), _id(element) * with_id]).split()
    return [
        word.lower() for label in labels if not _DESCRIPTION.match(label) for word in _WORD.findall(label)
    ]


def _id(element: _Element) -> str:
    """Its id, unless that only repeats the heading of a section, as in a manual's `related-work`."""
    name = element.get("id", "")
    title = next(element.iterchildren(*_TITLES), None) if name else None
    if title is None or element.getparent() is None:
        return name
    words = [word.lower() for word in _WORD.findall(name)]
    is_slug = bool(words) and words == [word.lower() for word in _WORD.findall(text_of(title))]
    is_section = element.tag == "section" or "section" in element.get("class", "").split()
    return "" if is_slug and is_section and element.find(".//form") is None else name


def _paragraph_size(element: _Element) -> int:
    return sum(len(text_of(paragraph)) for paragraph in element.iter("p"))


def _is_hidden(element: _Element) -> bool:
    return (
        element.get("hidden") is not None
        or element.get("aria-hidden") == "true"
        or _HIDDEN.search(element.get("style", "")) is not None
    )
