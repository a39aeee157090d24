"""The prose of a Word document, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import docx
from docx.oxml.ns import qn
from lxml import etree

from . import limits
from .model import Prose
from .paragraphs import Paragraphs, Piece
from .source import InputFile, damage_reported

_Element = etree._Element

_NOT_PROSE = re.compile(
    r"heading|title|caption|header|footer|\btoc\b|\bcode\b|preformatted|bibliography|table of|^author$|^date$"
)
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_WRAPPERS = {qn(f"w:{tag}") for tag in ("sdt", "sdtContent", "customXml", "ins", "moveTo")}
_RUN_WRAPPERS = _WRAPPERS | {qn(f"w:{tag}") for tag in ("hyperlink", "smartTag", "fldSimple", "dir", "bdo")}
_LEVELS: dict[str | None, int] = {str(level): level + 1 for level in range(9)}
_HEADING = re.compile(r"heading ([1-9])|title")


@dataclass(frozen=True)
class _Style:
    is_prose: bool = True
    is_item: bool = False
    level: int = 0  # of a heading


def read_word(source: InputFile) -> Prose:
    paragraphs = Paragraphs(source.name)
    with damage_reported("Word"):
        document = docx.Document(source.office_archive(xml_limit=limits.WORD_XML_BYTES))
        styles = _styles(document.styles.element)
        for block in _children(document.element.body, _WRAPPERS):
            if block.tag == qn("w:tbl"):
                paragraphs.skip_table(sum(len(text.text or "") for text in block.iter(qn("w:t"))))
            elif block.tag == qn("w:p"):
                _add(block, styles, paragraphs)
    return paragraphs.prose()


def _add(paragraph: _Element, styles: dict[str | None, _Style], paragraphs: Paragraphs) -> None:
    style = _refined(styles.get(_value(paragraph, "w:pPr", "w:pStyle"), _Style()), paragraph)
    # python-docx's own `Paragraph.text` misses tracked insertions, fields and content controls.
    runs = [
        (run, "".join(_text(part) for part in run))
        for run in _children(paragraph, _RUN_WRAPPERS)
        if run.tag == qn("w:r") and not _is_on(run, "w:vanish")
    ]
    whole = "".join(text for _, text in runs)
    if style.is_prose:
        is_bold = all(_is_on(run, "w:b") for run, text in runs if text.strip())
        paragraphs.add([Piece(whole)], is_item=style.is_item, is_bold=is_bold)
    else:
        paragraphs.skip_heading(whole if style.level else "", style.level)


def _text(part: _Element) -> str:
    return part.text or "" if part.tag == qn("w:t") else _CHARACTERS.get(str(part.tag), "")


def _children(parent: _Element, wrappers: set[str]) -> Iterator[_Element]:
    for child in parent:
        if child.tag in wrappers:
            yield from _children(child, wrappers)
        else:
            yield child


def _value(element: _Element, *path: str) -> str | None:
    found = element.find("/".join(map(qn, path)))
    return None if found is None else found.get(qn("w:val"), "on")


def _is_on(run: _Element, switch: str) -> bool:
    return _value(run, "w:rPr", switch) in ("on", "true", "1")


def _refined(style: _Style, element: _Element) -> _Style:
    """`style`, with the outline level and the numbering that a paragraph or a derived style sets."""
    numbering = _value(element, "w:pPr", "w:numPr", "w:numId")
    level = _LEVELS.get(_value(element, "w:pPr", "w:outlineLvl"), style.level)
    return _Style(
        is_prose=style.is_prose and not level,
        level=level,
        is_item=style.is_item if numbering is None else numbering != "0",
    )


def _styles(sheet: _Element) -> dict[str | None, _Style]:
    """By id. Ids are translated with Word, but the names of its own styles are always English."""
    elements = {element.get(qn("w:styleId"), ""): element for element in sheet.findall(qn("w:style"))}

    def resolve(key: str | None, depth: int) -> _Style:
        if key is None or key not in elements or depth == 10:
            return _Style()
        base = resolve(_value(elements[key], "w:basedOn"), depth + 1)
        name = (_value(elements[key], "w:name") or "").lower()
        level = int(heading[1] or 1) if (heading := _HEADING.fullmatch(name)) else base.level
        is_prose = base.is_prose and not _NOT_PROSE.search(name)
        return _refined(_Style(is_prose, base.is_item, level), elements[key])

    return {key: resolve(key, 0) for key in elements}
