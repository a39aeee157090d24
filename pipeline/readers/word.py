"""Word (.docx), with tracked changes accepted.

Only the text and the styles are opened, and tags are matched by their local names. So Strict files are
read too, and a broken picture or link does no harm.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import unquote

from lxml import etree

from ..errors import InputError
from .builder import ProseBuilder, TextRun, math_to_text, superscript
from .passage import Prose, SourceMap
from .streams import InputFile, check_limit, parse_errors

_Element = etree._Element

MAX_XML_BYTES = 64_000_000
_NOT_PROSE = re.compile(
    r"heading|title|caption|header|footer|\btoc\b|\bcode\b|preformatted|bibliography|table of|^author$|^date$"
    r"|^(?:foot|end)note text$|^index \d|^figure$|^illustration$|^definition term$"
)
_CODE = re.compile(r"\bcode\b|preformatted")
_HEADING = re.compile(r"heading ([1-9])|title")
_LEVELS: dict[str | None, int] = {str(level): level + 1 for level in range(9)}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WRAPPERS = frozenset(
    {"sdt", "sdtContent", "customXml", "ins", "moveTo", "hyperlink", "smartTag", "fldSimple", "dir", "bdo"}
    | {"AlternateContent", "Choice", "ruby", "rubyBase"}
)
_ON = ("on", "true", "1")


@dataclass(frozen=True)
class _Style:
    is_prose: bool = True
    is_code: bool = False
    is_item: bool = False
    level: int = 0  # of a heading
    is_bold: bool = False
    is_hidden: bool = False
    is_superscript: bool = False


def read_word(source: InputFile) -> Prose:
    with parse_errors("Word"), zipfile.ZipFile(source.office_archive()) as archive:
        _check_size(sum(member.file_size for member in archive.filelist if member.filename.endswith(".xml")))
        main = _related(archive, "", "officeDocument") or "word/document.xml"
        document = _xml(archive, main)
        if document is None or (body := document.find("{*}body")) is None:
            raise InputError("it is not a sound Word file (it has no text part). Save or fetch it again.")
        if body.find("{*}altChunk") is not None:
            raise InputError("some of its text is embedded in another format. Open it in Word, and save it.")
        styles = _styles(_xml(archive, _related(archive, main, "styles") or "word/styles.xml"))
        reader = _Body(styles)
        reader.read(body)
    return reader.builder.build(SourceMap())


def _check_size(xml_bytes: int) -> None:
    check_limit(xml_bytes, MAX_XML_BYTES, "bytes of XML", "Split it, or save it as text.")


def _xml(archive: zipfile.ZipFile, part: str) -> _Element | None:
    def key(name: str) -> str:
        return posixpath.normpath(unquote(name).replace("\\", "/").lstrip("/")).lower()

    if (member := {key(member.filename): member for member in archive.filelist}.get(key(part))) is None:
        return None
    _check_size(member.file_size)
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(archive.read(member).lstrip(), parser)


def _related(archive: zipfile.ZipFile, part: str, kind: str) -> str | None:
    folder, name = posixpath.split(part)
    links = _xml(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    for link in () if links is None else links:
        if link.get("Type", "").endswith(f"/{kind}"):
            return posixpath.join(folder, link.get("Target", ""))
    return None


class _Body:
    def __init__(self, styles: dict[str | None, _Style]) -> None:
        self.builder = ProseBuilder()
        self._styles = styles
        self._runs: list[tuple[str, _Style]] = []

    def read(self, parent: _Element) -> None:
        for is_code, blocks in groupby(_children(parent), lambda child: self._style(child[1]).is_code):
            if is_code:
                self.builder.heading()
                self.builder.skip(_lines(block for _, block in blocks))
            else:
                self._blocks(blocks)

    def _style(self, block: _Element) -> _Style:
        return self._styles.get(_value(block, "pPr", "pStyle"), _Style())

    def _blocks(self, blocks: Iterable[tuple[str, _Element]]) -> None:
        for name, block in blocks:
            if name == "p":
                self._paragraph(block)
            elif name == "tbl":
                cells = block.findall("{*}tr/{*}tc")
                # One cell with several paragraphs is a box around prose.
                if len(cells) == 1 and len(cells[0].findall("{*}p")) > 1:
                    self.read(cells[0])
                else:
                    self.builder.skip(_lines(block.iter("{*}p")))

    def _paragraph(self, paragraph: _Element) -> None:
        style = _override(self._style(paragraph), paragraph)
        for name, child in _children(paragraph):
            if name == "r":
                named = self._styles.get(_value(child, "rPr", "rStyle"), _Style())
                self._runs.append((_text(child), _override(named, child)))
            elif name == "oMath":
                self._runs.append((math_to_text(child), _Style(is_prose=False)))
            elif name == "oMathPara":
                self._end(style)
                self.builder.display_math()
        frame = paragraph.find("{*}pPr/{*}framePr")
        is_drop_cap = frame is not None and not {"drop", "margin"}.isdisjoint(frame.values())
        # A drop cap, and a paragraph whose end was deleted, continue in the next.
        if not is_drop_cap and (
            _value(paragraph, "pPr", "rPr", "del") is None or paragraph.getnext() is None
        ):
            self._end(style)

    def _end(self, style: _Style) -> None:
        runs = [(text, run_style) for text, run_style in self._runs if text and not run_style.is_hidden]
        self._runs, parts = [], [""]
        for is_superscript, group in groupby(runs, lambda run: run[1].is_superscript):
            text = "".join(text for text, _ in group)
            parts.append(superscript(parts[-1], text) if is_superscript else text)
        whole, seen = "".join(parts), [run_style for text, run_style in runs if text.strip()]
        if not style.is_prose:
            self.builder.heading(whole if style.level else "", style.level)
        elif seen and not any(run_style.is_prose for run_style in seen):
            self.builder.display_math()
        elif not style.is_hidden:
            is_bold = style.is_bold or all(run_style.is_bold for run_style in seen)
            self.builder.add([TextRun(whole)], is_item=style.is_item, is_bold=is_bold)


def _text(run: _Element) -> str:
    return "".join(
        part.text or "" if name == "t" else _text(part) if name == "r" else _CHARACTERS.get(name, "")
        for name, part in _children(run)
    )


def _lines(paragraphs: Iterable[_Element]) -> str:
    return "\n".join(map(_text, paragraphs))


def _children(parent: _Element) -> Iterator[tuple[str, _Element]]:
    """The children with their local names, except content controls with a placeholder, a cover or a TOC."""
    for child in parent:
        name = str(child.tag).rpartition("}")[2]
        if name not in _WRAPPERS:
            yield name, child
        elif name != "sdt" or not any(
            _value(child, "sdtPr", kind) for kind in ("showingPlcHdr", "docPartObj", "bibliography")
        ):
            yield from _children(child)


def _attribute(element: _Element, name: str) -> str | None:
    return element.get(f"{str(element.tag).rpartition('}')[0]}}}{name}")


def _value(element: _Element, *path: str) -> str | None:
    found = element.find("/".join(f"{{*}}{name}" for name in path))
    return None if found is None else _attribute(found, "val") or "on"


def _override(style: _Style, element: _Element) -> _Style:
    """`style`, with what a paragraph, a run or a derived style sets."""
    numbering = _value(element, "pPr", "numPr", "numId")
    level = _LEVELS.get(_value(element, "pPr", "outlineLvl"), style.level)
    bold, hidden, height = (_value(element, "rPr", name) for name in ("b", "vanish", "vertAlign"))
    return _Style(
        is_prose=style.is_prose and not level,
        is_code=style.is_code,
        is_item=style.is_item if numbering is None else numbering != "0",
        level=level,
        is_bold=style.is_bold if bold is None else bold in _ON,
        is_hidden=style.is_hidden if hidden is None else hidden in _ON,
        is_superscript=style.is_superscript if height is None else height == "superscript",
    )


def _styles(sheet: _Element | None) -> dict[str | None, _Style]:
    """The styles by id. Ids are localised, but the names of built-in styles are always English."""
    found = [] if sheet is None else sheet.findall("{*}style")
    elements = {_attribute(element, "styleId") or "": element for element in found}

    def resolve(key: str | None, depth: int) -> _Style:
        if key is None or key not in elements or depth == 10:
            return _Style()
        style = _override(resolve(_value(elements[key], "basedOn"), depth + 1), elements[key])
        name = (_value(elements[key], "name") or "").lower()
        if _attribute(elements[key], "type") == "character" or not _NOT_PROSE.search(name):
            return style
        level = int(heading[1] or 1) if (heading := _HEADING.fullmatch(name)) else style.level
        return _Style(is_prose=False, is_code=bool(_CODE.search(name)), level=level)

    return {key: resolve(key, 0) for key in elements}
