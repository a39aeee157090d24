"""Rules for markdown-it, for what documentation sites and paper tools add to Markdown.

MkDocs, Docusaurus and MDX, Hugo, Jekyll, GitHub, Obsidian, Pandoc, Quarto and MyST each have their own
marks. The marks are left out, and the prose that they hold is read.
"""

import re
from bisect import bisect_left
from functools import partial

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from .formulas import DOLLARS
from .marked_up import braced

# MyST directives that hold prose.
CALL_OUT = re.compile(
    r"\{(?:note|tip|hint|warning|caution|attention|danger|error|important|seealso|admonition|dropdown|toggle"
    r"|topic|card|grid(?:-item(?:-card)?)?|tab-set|tab-item|only|container|div|epigraph|block2?|exercise"
    r"|solution|version\w+|deprecated|prf:\w+)\b"
)
OPTIONS = r"(?:\n[ \t]*:[\w-]+:[^\n]*)*+"
TEMPLATE_TAG = r"\{\{[<%].{0,2000}?[>%]\}\}|\{%.{0,2000}?%\}|\{\{.{0,500}?\}\}\}?|\{#\s.{0,2000}?#\}"

_BRACES = braced()
_PROPERTIES = rf"""(?:[^<>{{"']++|"[^"]*+"|'[^']*+'|{_BRACES})*+"""
_COMPONENT = rf"</?[A-Z][a-z][\w.]*+(?![:@]){_PROPERTIES}>|\{{/\*.{{0,2000}}?\*/\}}"
_JSX = rf"\{{[\w.]*?(?P<property>\w+)\}}|</?>|<[a-z]\w*\s[^<>{{]*+(?=\{{){_PROPERTIES}>|{_BRACES}"
_ATTRIBUTES = r"\{(?::|\s?[.#][\w-]|(?<!\s\{)\s?[\w-]+=|\s?[\w-]+=[\"']|-\})[^{}\n]{0,300}\}?"
_SHOWN_AS_CODE = r"highlight|comment|capture|code\w*|mermaid|math|katex|figure|table"
_FORMULA = r"\$\$.{0,5000}?\$\$|\\\[\s.{0,5000}?\\\]|\\begin\{(?P<name>[\w*]+)\}.{0,5000}?\\end\{(?P=name)\}"
_LINES = "|".join(
    [
        rf"(?P<formula>{_FORMULA})(?: *(?:\([\w:-]+\)|{_ATTRIBUTES}))?",
        rf"\{{[{{%][-<%]?\s*(?P<tag>{_SHOWN_AS_CODE})\b.{{0,20000}}?(?:/\s*|end)(?P=tag)\s*[->%]?[%}}]\}}",
        rf"(?P<colons>:{{3,}}+)(?!{CALL_OUT.pattern})\{{[a-z][\w:-]*\}}.{{0,20000}}?\n[ \t]*(?P=colons)",
        rf"(?::{{3,}}|::(?=[a-z]|\s*$)|/{{3,}}(?=\s|\Z))[^\n]*{OPTIONS}",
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
        DOLLARS,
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


def dialects(parser: MarkdownIt, *, is_mdx: bool) -> None:
    marks = "|".join([TEMPLATE_TAG, _COMPONENT, _ATTRIBUTES, *[_JSX] * is_mdx])
    lines = rf"{_LINES}|(?:(?>{marks})[ \t]*)++"
    interrupts = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    for name, pattern, options in (
        ("marks", lines, interrupts),
        ("openings", f"{_MODULE}|{_OPENINGS}" if is_mdx else _OPENINGS, {"alt": []}),
    ):
        rule = partial(_left_out, re.compile(rf"(?:{pattern})[ \t]*$", re.DOTALL | re.MULTILINE))
        parser.block.ruler.before("table", name, rule, options)  # type: ignore[arg-type]
    parser.block.ruler.before("table", "indented", _indented, interrupts)  # type: ignore[arg-type]
    parser.inline.ruler.after("text", "marks", partial(_inline, re.compile(f"{_INLINE}|{marks}", re.DOTALL)))


def _left_out(pattern: re.Pattern[str], state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Whole lines that hold only marks."""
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


def _indented(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """`!!! note` or `=== "Tab"`, with its prose indented below it."""
    if state.is_code_block(first) or not _INDENTED.match(
        state.src, state.bMarks[first] + state.tShift[first]
    ):
        return False
    if not silent:
        outer, state.line = state.blkIndent, first + 1
        state.blkIndent = state.sCount[first] + 4
        state.push("call_out_open", "div", 1)
        state.md.block.tokenize(state, first + 1, last)
        state.push("call_out_close", "div", -1)
        state.blkIndent = outer
    return True


def _inline(pattern: re.Pattern[str], state: StateInline, silent: bool) -> bool:
    """A mark within a line. The token has the span of the part that is read, if any is."""
    # markdown-it looks silently for the end of a link's text, and a mark in brackets would pass for a link.
    if (silent and state.src[state.pos] == "[") or not (
        found := pattern.match(state.src, state.pos, state.posMax)
    ):
        return False
    if not silent:
        token = state.push("mark", "", 0)
        token.markup = found[0]
        if found.lastgroup:
            token.info, token.content = found.lastgroup, found[found.lastgroup]
            token.meta = {"span": found.span(found.lastgroup)}
    state.pos = found.end()
    return True
