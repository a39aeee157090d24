"""The prose of a Markdown file, by way of HTML so that the two count alike."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from ..errors import InputError
from . import formulas, limits
from .html import prose_of
from .markdown_dialects import CALL_OUT, OPTIONS, TEMPLATE_TAG, dialects
from .marking import Marked
from .model import Prose
from .source import InputFile

# YAML or TOML. It must open with a key, since `---` is also a rule above ordinary text.
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+)[ \t]*\n(?=\s*(?:#|\[|[\w\"' -]{1,60}[:=])).*?\n(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_OPTIONS = re.compile(rf"\A{OPTIONS}")
_TEMPLATE_TAG = re.compile(TEMPLATE_TAG, re.DOTALL)
# Its spaces would keep the link from being one.
_TEMPLATE_ADDRESS = re.compile(r"(?:(?<=\]\()|(?<=\]: ))(?:[^(){\s]{0,200}+\{[{%][^\n]{0,300}?[}%]\})+")
_TOO_DEEP = f"its lists, quotes or notes are nested more than {limits.NESTING} deep. Flatten them."


def read_markdown(source: InputFile, *, is_mdx: bool = False) -> Prose:
    return markdown_prose(source.text(limits.DOCUMENT_CHARACTERS), source.name, is_mdx=is_mdx)


def markdown_prose(written: str, name: str, *, is_mdx: bool = False, indented_code: bool = True) -> Prose:
    limits.check_document(len(written))
    content = _LINE_END.sub("\n", written).replace("\0", " ")
    content = _TEMPLATE_ADDRESS.sub(lambda found: "x" * len(found[0]), content)
    writer = _Writer(written, content, _parser(is_mdx, indented_code and not is_mdx))
    try:
        writer.write(content, 0)
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    return prose_of(writer.marked, name)


@cache
def _parser(is_mdx: bool, indented_code: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING + 1})
    parser.enable(["table", "strikethrough"]).disable(["text_join", *["code"] * (not indented_code)])
    parser.use(footnote_plugin, inline=False, move_to_end=False).use(deflist_plugin).use(
        dialects, is_mdx=is_mdx
    )
    parser.inline.ruler.before("text", "position", _position)
    return parser


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _position(state: StateInline, silent: bool) -> bool:
    """Notes where the next token begins, which markdown-it does not. It takes no text."""
    if not silent:
        state.push("position", "", 0).meta = {"at": state.pos, "limit": state.posMax}
    return False


class _Writer:
    """Tokens to HTML that knows its place in the source."""

    def __init__(self, written: str, content: str, parser: MarkdownIt) -> None:
        self.marked = Marked(written)
        self._parser = parser
        self._definitions: dict[str, object] = {}
        self._lines = content.split("\n")
        self._starts = [0, *(found.end() for found in _LINE_END.finditer(written))]

    def write(self, content: str, first: int, depth: int = 0) -> None:
        """`content` is the file, or the inside of a call-out that begins at line `first`."""
        tokens = self._parser.parse(_FRONT_MATTER.sub(_blank, content), self._definitions)
        # The parser drops what lies deeper without a word.
        if any(token.level + depth >= limits.NESTING for token in tokens):
            raise InputError(_TOO_DEEP)
        marked, line = self.marked, first
        for token in tokens:
            line = first + token.map[0] if token.map else line
            if token.type == "inline":
                self._inline(token, self._locator(token.content, line))
            elif token.type == "html_block":
                marked.feed(_TEMPLATE_TAG.sub(_blank, token.content), self._locator(token.content, line))
            elif token.type == "fence" and CALL_OUT.match(token.info.strip()):
                self.write(_OPTIONS.sub(_blank, f"\n{token.content}"), line, depth + token.level + 1)
            elif token.type == "formula" or (token.type == "fence" and token.info.strip("{} ") == "math"):
                marked.formula()
            elif token.type == "left_out":
                marked.raw("<div></div>")
                marked.comment(_remark(token.content), self._starts[line])
            elif token.type.startswith("footnote_reference"):
                marked.raw("<aside>" if token.nesting > 0 else "</aside>")
            elif token.tag == "dt":
                # The paragraph above a table's caption passes for a term.
                marked.raw("<p><b>" if token.nesting > 0 else "</b></p>")
            elif token.nesting and not token.hidden:
                marked.tag(_tag(token), token.tag, 0, 0)
            elif not token.nesting:
                marked.raw("<hr>" if token.type == "hr" else "<pre></pre>")

    def _locator(self, content: str, first: int) -> Callable[[int], int]:
        """From an offset in a block's content to the source. Its lines have lost their `>` and indents."""
        offsets, shifts, offset = [], [], 0
        for number, line in enumerate(content.split("\n"), first):
            number = min(number, len(self._lines) - 1)
            column = max(self._lines[number].rfind(line.strip()), 0) - (len(line) - len(line.lstrip()))
            offsets.append(offset)
            shifts.append(self._starts[number] + column - offset)
            offset += len(line) + 1
        return lambda offset: max(offset + shifts[bisect_right(offsets, offset) - 1], 0)

    def _inline(self, inline: Token, at: Callable[[int], int]) -> None:
        marked, children = self.marked, inline.children or []
        ends, end = [], len(inline.content)
        for token in reversed(children):
            ends.append(end)
            end = token.meta["at"] if token.type == "position" else end
        here = limit = 0
        for token, following in zip(children, reversed(ends), strict=True):
            # A link's text ends before its address.
            end = min(following, limit)
            match token.type:
                case "position":
                    here, limit = token.meta["at"], token.meta["limit"]
                case "text" if token.content:
                    marked.text(token.content, at(here), at(min(here + len(token.content), end) - 1) + 1)
                    here += len(token.content)
                case "text_special":
                    marked.text(token.content, at(here), at(end - 1) + 1)
                case "softbreak" | "hardbreak":
                    # Kept for --sentence-per-line; otherwise it counts as a space.
                    marked.raw("<br soft>")
                case "html_inline":
                    marked.feed(token.content, at, here)
                case "code_inline":
                    marked.inline(at(here), at(end - 1) + 1)
                    for word in re.finditer(
                        r"[^\n]+\n?|\n", inline.content[here:end][len(token.markup) : -len(token.markup)]
                    ):
                        start = at(here + len(token.markup) + word.start())
                        marked.text(word[0], start, start + len(word[0]))
                case "mark" if token.info:
                    marked.inline(at(here), at(end - 1) + 1)
                    start, last = token.meta["span"]
                    is_math = token.info.startswith("math")
                    text = formulas.from_tex(token.content.strip("`")) if is_math else token.content
                    marked.text(text, at(start), at(last - 1) + 1)
                case "image" | "footnote_ref" | "mark":
                    marked.inline(at(here), at(end - 1) + 1)
                    marked.omit()
                    marked.comment(_remark(token.markup), at(here))
                case _ if token.nesting:
                    width = 1 if token.tag == "a" else len(token.markup)
                    last = following if token.type == "link_close" else here + width
                    marked.tag(_tag(token), token.tag, at(here), at(last - 1) + 1)
                    here = last


def _remark(mark: str) -> str:
    """The words of an MDX or MyST comment."""
    return mark.strip().removeprefix("{/*").removesuffix("*/}").removeprefix("%")


def _tag(token: Token) -> str:
    return f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{' href' * (token.tag == 'a')}>"
