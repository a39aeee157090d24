"""The prose of a Markdown file, by way of HTML so that the two count alike."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from ...errors import InputError
from . import limits
from .html import prose_of
from .marking import Marked
from .model import Prose
from .source import InputFile

# YAML or TOML. It must open with a key, since `---` is also a rule above ordinary text.
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+)[ \t]*\n(?=\s*(?:#|\[|[\w\"' -]{1,60}[:=])).*?\n(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_DISPLAY_MATH = re.compile(r"^\$\$[^$]{0,5000}\$\$[ \t]*$", re.MULTILINE)


def read_markdown(source: InputFile) -> Prose:
    written = source.text(limits.DOCUMENT_CHARACTERS)
    limits.check_document(len(written))
    content = _LINE_END.sub("\n", written).replace("\0", " ")
    for left_out in _FRONT_MATTER, _DISPLAY_MATH:
        content = left_out.sub(lambda found: "\n" * found[0].count("\n"), content)
    too_deep = InputError(
        f"its lists, quotes or notes are nested more than {limits.NESTING} deep. Flatten them."
    )
    try:
        tokens = _parser().parse(content)
    except RecursionError as error:
        raise too_deep from error
    # The parser drops what lies deeper without a word.
    if any(token.level >= limits.NESTING for token in tokens):
        raise too_deep
    return prose_of(_Writer(written, content).write(tokens), source.name)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING + 1})
    parser.enable(["table", "strikethrough"]).disable("text_join")
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.inline.ruler.before("text", "position", _position)
    return parser


def _position(state: StateInline, silent: bool) -> bool:
    """Notes where the next token begins, which markdown-it does not. It takes no text."""
    if not silent:
        state.push("position", "", 0).meta = {"at": state.pos, "limit": state.posMax}
    return False


class _Writer:
    """Tokens to HTML that knows its place in the source."""

    def __init__(self, written: str, content: str) -> None:
        self._marked = Marked(written)
        self._lines = content.split("\n")
        self._starts = [0, *(found.end() for found in _LINE_END.finditer(written))]

    def write(self, tokens: Sequence[Token]) -> Marked:
        line = 0
        for token in tokens:
            line = token.map[0] if token.map else line
            if token.type == "inline":
                self._inline(token, self._locator(token.content, line))
            elif token.type == "html_block":
                self._marked.feed(token.content, self._locator(token.content, line))
            elif token.type.startswith("footnote_reference"):
                self._marked.raw("<aside>" if token.nesting > 0 else "</aside>")
            elif token.nesting and not token.hidden:
                self._marked.tag(_tag(token), token.tag, 0, 0)
            elif not token.nesting:
                self._marked.raw("<hr>" if token.type == "hr" else "<pre></pre>")
        return self._marked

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
        marked, children = self._marked, inline.children or []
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
                        r"\S+\s?|\s", inline.content[here:end][len(token.markup) : -len(token.markup)]
                    ):
                        start = at(here + len(token.markup) + word.start())
                        marked.text(word[0], start, start + len(word[0]))
                case "image" | "footnote_ref":
                    marked.inline(at(here), at(end - 1) + 1)
                case _ if token.nesting:
                    width = 1 if token.tag == "a" else len(token.markup)
                    last = following if token.type == "link_close" else here + width
                    marked.tag(_tag(token), token.tag, at(here), at(last - 1) + 1)
                    here = last


def _tag(token: Token) -> str:
    return f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{' href' * (token.tag == 'a')}>"
