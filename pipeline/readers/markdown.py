"""Markdown, with the extensions of MDX, MyST, MkDocs, Hugo, Jekyll, GitHub, Obsidian, Pandoc and Quarto.

An extension's markup is left out, and the prose inside it is read.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache, partial

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from ..errors import InputError
from .builder import INLINE_MATH, tex_to_text
from .html import extract_prose
from .markup import HtmlWriter, braced
from .passage import Prose
from .streams import MAX_NESTING

# MyST directives that hold prose.
_ADMONITION = re.compile(
    r"\{(?:note|tip|hint|warning|caution|attention|danger|error|important|seealso|admonition|dropdown|toggle"
    r"|topic|card|grid(?:-item(?:-card)?)?|tab-set|tab-item|only|container|div|epigraph|block2?|exercise"
    r"|solution|version\w+|deprecated|prf:\w+)\b"
)
_OPTION_LINES = r"(?:\n[ \t]*:[\w-]+:[^\n]*)*+"
_TEMPLATE_TAG = re.compile(
    r"\{\{[<%].{0,2000}?[>%]\}\}|\{%.{0,2000}?%\}|\{\{.{0,500}?\}\}\}?|\{#\s.{0,2000}?#\}", re.DOTALL
)
_BRACES = braced()
_PROPERTIES = rf"""(?:[^<>{{"']++|"[^"]*+"|'[^']*+'|{_BRACES})*+"""
_COMPONENT = rf"</?[A-Z][a-z][\w.]*+(?![:@]){_PROPERTIES}>|\{{/\*.{{0,2000}}?\*/\}}"
_JSX = rf"\{{[\w.]*?(?P<property>\w+)\}}|</?>|<[a-z]\w*\s[^<>{{]*+(?=\{{){_PROPERTIES}>|{_BRACES}"
_ATTRIBUTES = r"\{(?::|\s?[.#][\w-]|(?<!\s\{)\s?[\w-]+=|\s?[\w-]+=[\"']|-\})[^{}\n]{0,300}\}?"
_SHOWN_AS_CODE = r"highlight|comment|capture|code\w*|mermaid|math|katex|figure|table"
_LISTING = re.compile(r"[{:%<\s-]+(?:highlight|code|[\w-]*table\b)[^\n]*\n(.*)\n[^\n]*", re.DOTALL)
_FORMULA = r"\$\$.{0,5000}?\$\$|\\\[\s.{0,5000}?\\\]|\\begin\{(?P<name>[\w*]+)\}.{0,5000}?\\end\{(?P=name)\}"
_LINES = "|".join(
    [
        rf"(?P<formula>{_FORMULA})(?: *(?:\([\w:-]+\)|{_ATTRIBUTES}))?",
        rf"\{{[{{%][-<%]?\s*(?P<tag>{_SHOWN_AS_CODE})\b.{{0,20000}}?(?:/\s*|end)(?P=tag)\s*[->%]?[%}}]\}}",
        rf"(?P<colons>:{{3,}}+)(?!{_ADMONITION.pattern})\{{[a-z][\w:-]*\}}.{{0,20000}}?\n[ \t]*(?P=colons)",
        rf"(?::{{3,}}|::(?=[a-z]|\s*$)|/{{3,}}(?=\s|\Z))[^\n]*{_OPTION_LINES}",
        r"\\?\[![\w-]+\\?\][-+]?(?: [^\n.]*)?|\*\*(?:Note|Tip|Warning|Important|Caution):?\*\*:?",
        r"\[\[?_?(?i:toc)_?\]\]?|-+8<-+[^\n]*|\*\[[^\]\n]+\]:[^\n]*|\([\w:.-]+\)=|\\[a-z]+(?:\{[^\n]*\})?",
    ]
)
_OPENINGS = (
    r"""%[ %][^\n]*|\(ref:[^\n]*|\+\+\+[^\n]*|(?:Table)?: [^\n]*"""
    r"""|import (?:[^'"\n.]{1,200}|\{[^{}]{1,2000}\} )(?<=from )['"][^\n]*"""
)
_MODULE = r"(?:import|export)\s[^\n]*+(?:\n[^\n]++|(?<=[,;{(\[])\n(?=\n[ \t}\])]))*+"
_INDENTED = re.compile(r"""(?:!!!|\?\?\?\+?) ?[\w"]|===[+!]? ["']""")
_INLINE = "|".join(
    [
        r"\$\$.{1,5000}?\$\$",
        INLINE_MATH,
        r"\\\((?=[^()\n]*?[\\^_=][^)])(?P<math_in_brackets>.{1,400}?)\\\)|\{math\}`(?P<math_role>[^`]+)`",
        r"\{(?:cite|footcite|index)[\w:]*\}`[^`]+`|\{[\w:-]+\}`~?(?P<role>[^`<]+?)(?: ?<[^`]*>)?`",
        r"\{\{-?\s*[\w.$]*?(?P<variable>\w+)\s*(?:\|[^{}]{0,200})?-?\}\}",
        r"\[(?:[^\[\]@]{0,80}\s)?-?@[\w{][^\[\]]{0,300}\](?![(\[])|\^\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]",
        r"!\[\[[^\[\]]+\]\]|\[\[(?:[^\[\]|]+\|)?(?P<page>[^\W\d][^\[\]|]*)\]\](?![(\[])",
        r"\A\[(?:[ xX]|!\w+)\](?=\s)",
        rf"\[(?P<span>[^\[\]]+)\]{_ATTRIBUTES}",
        r"(?<!\S):[a-z][a-z0-9_+-]+:(?![\w`])|\\@ref\((?:\w+:)?(?P<label>[\w-]+)\)",
    ]
)
# YAML or TOML. It must open with a key, since `---` is also a rule above ordinary text.
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+)[ \t]*\n(?=\s*(?:#|\[|[\w\"' -]{1,60}[:=])).*?\n(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_OPTIONS = re.compile(rf"\A{_OPTION_LINES}")
# A template tag in a URL, whose spaces would stop the link from parsing.
_TEMPLATE_ADDRESS = re.compile(r"(?:(?<=\]\()|(?<=\]: ))(?:[^(){\s]{0,200}+\{[{%][^\n]{0,300}?[}%]\})+")
_TOO_DEEP = f"its lists, quotes or notes are nested more than {MAX_NESTING} deep. Flatten them."


def read_markdown(source: str, *, is_mdx: bool = False, indented_code: bool = True) -> Prose:
    content = _LINE_END.sub("\n", source).replace("\0", " ")
    content = _TEMPLATE_ADDRESS.sub(lambda found: "x" * len(found[0]), content)
    writer = _Writer(source, content, _parser(is_mdx, indented_code and not is_mdx))
    try:
        writer.write(content, 0)
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    return extract_prose(writer.html)


@cache
def _parser(is_mdx: bool, indented_code: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 1})
    parser.enable(["table", "strikethrough"]).disable(["text_join", *["code"] * (not indented_code)])
    parser.use(footnote_plugin, inline=False, move_to_end=False).use(deflist_plugin)
    parser.use(_dialects_plugin, is_mdx=is_mdx)
    parser.inline.ruler.before("text", "position", _position)
    return parser


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _position(state: StateInline, silent: bool) -> bool:
    """An inline rule that consumes nothing and records the next token's offset, which markdown-it does not."""
    if not silent:
        state.push("position", "", 0).meta = {"at": state.pos, "limit": state.posMax}
    return False


class _Writer:
    """Converts markdown-it's tokens to HTML with source positions."""

    def __init__(self, source: str, content: str, parser: MarkdownIt) -> None:
        self.html = HtmlWriter(source)
        self._parser = parser
        self._definitions: dict[str, object] = {}
        self._lines = content.split("\n")
        self._starts = [0, *(found.end() for found in _LINE_END.finditer(source))]

    def write(self, content: str, first: int, depth: int = 0) -> None:
        """`content` is the file, or the inside of an admonition that begins at line `first`."""
        tokens = self._parser.parse(_FRONT_MATTER.sub(_blank, content), self._definitions)
        # The parser silently drops anything deeper.
        if any(token.level + depth >= MAX_NESTING for token in tokens):
            raise InputError(_TOO_DEEP)
        html, line = self.html, first
        for token in tokens:
            line = first + token.map[0] if token.map else line
            if token.type == "inline":
                self._inline(token, self._locator(token.content, line))
            elif token.type == "html_block":
                html.feed(_TEMPLATE_TAG.sub(_blank, token.content), self._locator(token.content, line))
            elif token.type == "fence" and _ADMONITION.match(token.info.strip()):
                self.write(_OPTIONS.sub(_blank, f"\n{token.content}"), line, depth + token.level + 1)
            elif token.type == "formula" or (token.type == "fence" and token.info.strip("{} ") == "math"):
                html.display_math()
            elif token.type == "left_out":
                html.raw("<div></div>")
                html.comment(_comment_text(token.content), self._starts[line])
                if listing := _LISTING.fullmatch(token.content.strip()):
                    html.skipped.append(listing[1])
            elif token.type.startswith("footnote_reference"):
                html.raw("<aside>" if token.nesting > 0 else "</aside>")
            elif token.tag == "dt":
                # The paragraph above a table's caption passes for a term.
                html.raw("<p><b>" if token.nesting > 0 else "</b></p>")
            elif token.nesting and not token.hidden:
                html.tag(_tag(token), token.tag, 0, 0)
            elif not token.nesting:
                html.raw("<hr>" if token.type == "hr" else "<pre></pre>")
                html.skipped.append(token.content)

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
        html, children = self.html, inline.children or []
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
                    html.text(token.content, at(here), at(min(here + len(token.content), end) - 1) + 1)
                    here += len(token.content)
                case "text_special":
                    html.text(token.content, at(here), at(end - 1) + 1)
                case "softbreak" | "hardbreak":
                    # Kept for --sentence-per-line; otherwise it counts as a space.
                    html.raw("<br soft>")
                case "html_inline":
                    html.feed(token.content, at, here)
                case "code_inline":
                    html.inline(at(here), at(end - 1) + 1)
                    code = inline.content[here:end][len(token.markup) : -len(token.markup)]
                    for line in re.finditer(r"[^\n]+\n?|\n", code):
                        start = at(here + len(token.markup) + line.start())
                        html.text(line[0], start, start + len(line[0]))
                case "mark" if token.info:
                    html.inline(at(here), at(end - 1) + 1)
                    start, last = token.meta["span"]
                    is_math = token.info.startswith("math")
                    text = tex_to_text(token.content.strip("`")) if is_math else token.content
                    html.text(text, at(start), at(last - 1) + 1)
                case "image" | "footnote_ref" | "mark":
                    html.inline(at(here), at(end - 1) + 1)
                    html.omit()
                    html.comment(_comment_text(token.markup), at(here))
                case _ if token.nesting:
                    width = 1 if token.tag == "a" else len(token.markup)
                    last = following if token.type == "link_close" else here + width
                    html.tag(_tag(token), token.tag, at(here), at(last - 1) + 1)
                    here = last


def _comment_text(mark: str) -> str:
    """The text of an MDX or MyST comment."""
    return mark.strip().removeprefix("{/*").removesuffix("*/}").removeprefix("%")


def _tag(token: Token) -> str:
    return f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{' href' * (token.tag == 'a')}>"


def _dialects_plugin(parser: MarkdownIt, *, is_mdx: bool) -> None:
    marks = "|".join([_TEMPLATE_TAG.pattern, _COMPONENT, _ATTRIBUTES, *[_JSX] * is_mdx])
    lines = rf"{_LINES}|(?:(?>{marks})[ \t]*)++"
    interrupts = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    for name, pattern, options in (
        ("marks", lines, interrupts),
        ("openings", f"{_MODULE}|{_OPENINGS}" if is_mdx else _OPENINGS, {"alt": []}),
    ):
        rule = partial(_block_rule, re.compile(rf"(?:{pattern})[ \t]*$", re.DOTALL | re.MULTILINE))
        parser.block.ruler.before("table", name, rule, options)  # type: ignore[arg-type]
    parser.block.ruler.before("table", "indented", _admonition_rule, interrupts)  # type: ignore[arg-type]
    parser.inline.ruler.after(
        "text", "marks", partial(_inline_rule, re.compile(f"{_INLINE}|{marks}", re.DOTALL))
    )


def _block_rule(pattern: re.Pattern[str], state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Whole lines that hold only markup."""
    start = state.bMarks[first] + state.tShift[first]
    found = None if state.is_code_block(first) else pattern.match(state.src, start, state.eMarks[last - 1])
    # A variable or a link that a wrap left alone on its line belongs to its sentence.
    if not found or (silent and re.match(r"\{\{(?![<%])|\{\w", found[0])):
        return False
    if not silent:
        state.line = bisect_left(state.eMarks, found.end(), first) + 1
        token = state.push("formula" if found.groupdict().get("formula") else "left_out", "", 0)
        token.content, token.map = found[0], [first, state.line]
    return True


def _admonition_rule(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """`!!! note` or `=== "Tab"`, with its prose indented below it."""
    start = state.bMarks[first] + state.tShift[first]
    if state.is_code_block(first) or not _INDENTED.match(state.src, start):
        return False
    if not silent:
        outer, state.line = state.blkIndent, first + 1
        state.blkIndent = state.sCount[first] + 4
        state.push("admonition_open", "div", 1)
        state.md.block.tokenize(state, first + 1, last)
        state.push("admonition_close", "div", -1)
        state.blkIndent = outer
    return True


def _inline_rule(pattern: re.Pattern[str], state: StateInline, silent: bool) -> bool:
    """Markup within a line. The token has the span of the part that is read, if any is."""
    # markdown-it looks silently for the end of a link's text, and markup in brackets would pass for a link.
    found = pattern.match(state.src, state.pos, state.posMax)
    if not found or (silent and state.src[state.pos] == "["):
        return False
    if not silent:
        token = state.push("mark", "", 0)
        token.markup = found[0]
        if found.lastgroup:
            token.info, token.content = found.lastgroup, found[found.lastgroup]
            token.meta = {"span": found.span(found.lastgroup)}
    state.pos = found.end()
    return True
