"""Inline mathematics as a line of text, spelled alike whether it came as TeX, MathML or Word's own."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.etree import _Element

# Without a handler, its remarks on unknown commands would be printed.
logging.getLogger("pylatexenc").addHandler(logging.NullHandler())

# Pandoc's rule, which leaves `$5 and $6` alone.
DOLLARS = r"(?<![\\$\w])\$(?P<math>[^\s$](?:[^$]{0,400}?[^\s$\\])??)\$(?![\w$])"

_LONGEST = 1_000
_TEX = re.compile(r"[\\{~]")
_SIGNS = {"msup": "^", "msub": "_", "msubsup": "_^", "mfrac": "/", "munderover": "_^", "munder": "_"}
_PARTS = {"sup": "^{}", "sub": "_{}", "den": "/{}", "msqrt": "√({})", "rad": "√({})"}
_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom", "del", "deg"})
_MARK = re.compile(r"[\[(]?[0-9*†‡§][-–,0-9*†‡§ ]*[\])]?")
_NUMBER = re.compile(r"[-−–]?[0-9]+")
_BASE = re.compile(
    r"(?:(?<![^\W\d_])(?!(?:it|is|us|so|be|do|go|me|he|up|on|in|to|of|al|UK|US|EU)$)[^\W\d_]{1,2}"
    r"|(?<![0-9])[0-9]{1,3})\)?$"
)


def from_tex(tex: str) -> str:
    if _TEX.search(tex) and len(tex) <= _LONGEST:
        convert = _converter()
        # It raises many kinds on unsound TeX, which then stays as it was written.
        with suppress(Exception):
            tex = convert(tex)
    return " ".join(tex.split())


@cache
def _converter() -> Callable[[str], str]:
    from pylatexenc.latex2text import LatexNodes2Text
    from pylatexenc.latexwalker import get_default_latex_context_db

    converter = LatexNodes2Text(strict_latex_spaces=False)
    return partial(converter.latex_to_text, latex_context=get_default_latex_context_db())


def from_xml(element: "_Element") -> str:
    """Of MathML or of Word's equations."""
    name = _name(element)
    if name in _UNSEEN or name.endswith("Pr"):
        return ""
    parts = [from_xml(child) for child in element.iterchildren("*")]
    if not parts:
        return (element.text or "") + "".join(comment.tail or "" for comment in element)
    if name in _SIGNS:
        return "".join(map(str.__add__, parts, [*_SIGNS[name], *[""] * len(parts)]))
    if name == "d":
        inside = _setting(element, "sepChr", "|").join(filter(None, parts))
        return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
    text = _setting(element, "chr", "∫") * (name == "nary") + "".join(parts)
    return _PARTS.get(name, "{}").format(text) if text else ""


def raised(before: str, text: str) -> str:
    """What raised type after `before` reads as: nothing for a note's mark, and `^2` for a power."""
    if _NUMBER.fullmatch(text) and _BASE.search(before[-6:]):
        return f"^{text}"
    return "" if _MARK.fullmatch(text.strip()) else text


def _name(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _setting(element: "_Element", name: str, default: str) -> str:
    found = element.find(f"*/{{*}}{name}")
    return default if found is None else "".join(found.values())
