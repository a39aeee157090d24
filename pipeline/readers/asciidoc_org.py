"""AsciiDoc and Org, matched line by line with regular expressions. Python has no maintained parser for either."""

import re
from typing import NamedTuple

from .builder import INLINE_MATH
from .html import extract_prose
from .markup import HtmlWriter, enclosed, unix_newlines
from .passage import Prose


class Grammar(NamedTuple):
    """`block` matches at the start of a line, and its last group names the kind. `opening` is tried first,
    except within a paragraph. Text that follows a match on its line is prose.
    """

    block: re.Pattern[str]
    opening: re.Pattern[str]
    inline: re.Pattern[str]


def _any(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE | re.DOTALL | flags)


_REST = r"[^\n]*\n?"
_END = r"[ \t]*(?:\n|\Z)"
_UNTIL_BLANK = r"(?:[ \t]*\S[^\n]*\n?)*+"
_FENCE = r"-{4,}|\.{4,}|\+{4,}|/{4,}|[|,:!]={3,}|```"

ASCIIDOC = Grammar(
    _any(
        rf"(?P<formula>\[(?:stem|latexmath|asciimath)[^\n]*\n\+{{4,}}{_END}.*?(?:^\+{{4,}}{_END}|\Z))",
        rf"(?P<hidden>/{{4,}}|\+{{4,}})\w*{_END}.*?(?:^(?P=hidden){_END}|\Z)",
        rf"(?P<fence>{_FENCE})\w*{_END}(?P<skipped>.*?)(?:^(?P=fence){_END}|\Z)",
        rf"//(?P<comment>[^\n]*)\n?|(?:ifn?def|ifeval|endif|include)::{_REST}",
        rf"\[(?:source|listing|literal|(?P<hidden_style>comment|bibliography))\b{_REST}(?:\.\w{_REST})?"
        rf"(?!{_FENCE}|\.\w|=)(?P<skipped_styled>{_UNTIL_BLANK})",
        rf"(?:={{4,}}|\*{{4,}}|_{{4,}}|--|\+|<<<|\[[^\n]*\]){_END}|<(?:[0-9]+|\.)> {_REST}",
        r"(?P<item>[ \t]*(?:\*{1,5}|-|\.{1,5}|[0-9]+\.|[a-z]\.)[ \t]+(?:\[[ x*]\] )?"
        r"|[^\n:]{1,200}:{2,4}(?=\s)[ \t]*)",
    ),
    _any(
        rf"\A(?://{_REST}|\s*\n)*+(?P<level_of_title>=) (?P<heading_of_title>[^\n]*)\n?{_UNTIL_BLANK}",
        rf"\A---{_END}.*?^---{_END}",
        r"(?P<level>={1,6}|\#{1,6}) (?P<heading>[^\n]*)\n?",
        rf"(?P<heading_underlined>\w[^\n]{{0,100}}(?<![.:]))\n(?P<underline>={{3,}}|-{{3,}}|~{{3,}}|\^{{3,}}){_END}",
        rf"(?P<rule>'''){_END}|\.[^\s.]{_REST}|:!?[\w-]+!?:(?=\s)(?:[^\n]*\\\n)*{_REST}|\w+::\S*\[[^\n]*\]{_END}",
        r"(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION): ",
        rf"[ \t]++(?![-*.]+ |(?:[0-9]+|[a-z])\. )(?P<skipped_indented>\S{_UNTIL_BLANK})",
    ),
    _any(
        r"\\(?P<code_escaped>[*_`#{\[+<])|\b(?:stem|latexmath|asciimath):\[(?P<math>(?:\\\]|[^\]]){1,1000})\]",
        r"(?:footnote(?:ref)?:[\w-]*|\b(?:image|icon|anchor|indexterm|cite):[^\s\[]{0,500})"
        r"\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[\[\[?[\w:., -]+\]?\]\]",
        r"\(\(\([^()]*\)\)\)|\[[.#]?[\w.-]+\](?=[#*_`])| \+ *$|\{(?:empty|zwsp|wj)\}",
        r"\b(?:https?|link|xref|mailto|menu):(?P<link_bare>[^\s\[]{1,500})\[\]",
        r"""(?:\b(?:https?|link|xref|mailto|menu|kbd|btn|pass):|\{[\w-]+\})[^\s\[]{0,500}"""
        r"""\["?(?P<link>[^\]]{1,500}?)"?\^?(?:, ?\w+=[^\]]*)?\]""",
        r"<<(?:[^,<>]{1,200}, ?)?(?P<link_within>[^<>]{1,300})>>|\(\((?P<text_indexed>[^()]{1,200})\)\)",
        r"``(?P<text_quoted>[^`]{1,500}?)''",
        r"""(?<=["'])`(?=\w[^`]{0,500}`["'])|`(?=["'](?!\w*`))|\{(?P<code_name>[\w-]+)\}""",
        *map(enclosed, ["`+", "``", "`", "++", "+"], [f"code_{n}" for n in range(5)], ["+`", *[None] * 4]),
        r"\*\*(?P<bold_within>[^*]{1,500})\*\*|__(?P<text_within>[^_]{1,500})__",
        *map(enclosed, "*_#", ["bold", "text", "text_marked"]),
    ),
)

ORG = Grammar(
    _any(
        rf"\*+ COMMENT\b{_REST}(?:(?!\*+ )[^\n]*\n)*+",
        r"(?P<level>\*+) +(?-i:TODO |DONE )?(?P<heading>[^\n]*?)(?: :[\w@:]+: *)?$\n?",
        rf"[ \t]*\#\+begin_(?P<fence>src|example|(?P<hidden>export|comment))\b{_REST}"
        rf"(?P<skipped>.*?)(?:^[ \t]*\#\+end_(?P=fence){_REST}|\Z)",
        rf"[ \t]*:(?:properties|logbook):.*?(?:^[ \t]*:end:{_REST}|\Z)",
        rf"[ \t]*(?P<formula>\\begin\{{.{{0,5000}}?\\end\{{[\w*]+\}}"
        rf"|\\\[.{{0,5000}}?\\\]|\$\$.{{0,5000}}?\$\$){_END}",
        rf"[ \t]*\#(?P<comment>(?: [^\n]*)?)$\n?|[ \t]*(?P<rule>-{{5,}}){_END}|\[fn:[\w-]+\]{_UNTIL_BLANK}",
        rf"(?P<skipped_lines>(?:[ \t]*\|{_REST})++|(?:[ \t]*:(?=\s){_REST})++)",
        rf"[ \t]*(?:\#\+|:[\w-]+:(?={_END})|(?-i:SCHEDULED|DEADLINE|CLOSED|CLOCK):){_REST}",
        r"(?P<item>(?:[ \t]*(?:[-+]|[0-9]+[.)])|[ \t]+\*)[ \t]+(?:\[[ X-]\] )?(?:[^\n]{1,200}? ::(?=\s))?)",
        flags=re.IGNORECASE,
    ),
    re.compile(r"(?!)"),
    _any(
        r"\[(?:fn|cite)[:/](?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[\[[^\[\]]*\.(?:png|jpe?g|gif|svg|pdf)\]\]",
        r"<<[^<>\n]+>>|@@\w+:.{0,500}?@@|\{\{\{.{0,200}?\}\}\}|\\\\ *$",
        r"\[\[(?:[^\[\]]+\]\[|\*)?(?P<link>[^\[\]]+)\]\]|\\\((?P<math_in_brackets>.{1,1000}?)\\\)",
        INLINE_MATH,
        r"(?P<math_entity>\\[A-Za-z]+(?:\{\})?)",
        *map(enclosed, "=~*_", ["code", "code_too", "bold", "text"]),
        r"(?<![^\s('\"])" + enclosed("/", "text_slanted"),
        r"(?<!\S)\+\w[^+]{0,500}\+(?!\w)",
    ),
)


def read_with(grammar: Grammar, source: str) -> Prose:
    text, html = unix_newlines(source), HtmlWriter(source, tracks_markup=False)
    # `start` is that of the open paragraph or list item, if there is one.
    at, start, tag = 0, None, "p"
    while at < len(text):
        line_end = _line_end(text, at)
        is_blank = not text[at:line_end].strip()
        found = None if is_blank or start is not None else _opening(grammar, text, at)
        found = found or grammar.block.match(text, at)
        if not found and not is_blank:
            start, at = at if start is None else start, line_end
            continue
        if start is not None:
            html.element(tag, grammar.inline, text, (start, at))
        if found is None:
            at, start, tag = line_end, None, "p"
            continue
        groups = {group.partition("_")[0]: group for group, value in found.groupdict().items() if value}
        if "heading" in groups:
            level = len(found[groups["level"]]) if "level" in groups else 2
            html.element(f"h{min(level, 6)}", grammar.inline, text, found.span(groups["heading"]))
        elif "comment" in groups:
            html.comment(found["comment"], at)
        elif "formula" in groups:
            html.display_math()
        elif "rule" in groups:
            html.raw("<hr>")
        elif "skipped" in groups and "hidden" not in groups:
            html.skipped.append(found[groups["skipped"]].replace("|", " "))
        at, start, tag = found.end(), None, "li" if "item" in groups else "p"
        if text[at - 1] != "\n":
            start, at = at, _line_end(text, at)
    if start is not None:
        html.element(tag, grammar.inline, text, (start, at))
    return extract_prose(html)


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at) + 1 or len(text)


def _opening(grammar: Grammar, text: str, at: int) -> re.Match[str] | None:
    found = grammar.opening.match(text, at)
    if found and found.lastgroup == "underline":
        # An underline of another length than the text above it opens a block.
        return found if abs(len(found["heading_underlined"].rstrip()) - len(found["underline"])) < 2 else None
    return found
