"""The prose of AsciiDoc and Org files, in which the start of each line says what it is.

Python has no well-kept parser for either.
"""

import re
from typing import NamedTuple

from .formulas import DOLLARS
from .marked_up import enclosed, write_inline
from .marking import Marked


class Language(NamedTuple):
    """`block` matches at the start of a line, and its last group names the kind. `opening` is tried first,
    except within a paragraph. Text that follows a match on its line is prose.
    """

    block: re.Pattern[str]
    opening: re.Pattern[str]
    inline: re.Pattern[str]


def _any(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE | re.DOTALL | flags)


_LINE = re.compile(r"[^\n]*\n?")
_REST = r"[^\n]*\n?"
_END = r"[ \t]*(?:\n|\Z)"
_UNTIL_BLANK = r"(?:[ \t]*\S[^\n]*\n?)*+"
_FENCE = r"-{4,}|\.{4,}|\+{4,}|/{4,}|[|,:!]={3,}|```"

ASCIIDOC = Language(
    _any(
        rf"(?P<formula>\[(?:stem|latexmath|asciimath)[^\n]*\n\+{{4,}}{_END}.*?(?:^\+{{4,}}{_END}|\Z))",
        rf"(?P<fence>{_FENCE})\w*{_END}.*?(?:^(?P=fence){_END}|\Z)",
        rf"//(?P<comment>[^\n]*)\n?|(?:ifn?def|ifeval|endif|include)::{_REST}",
        rf"\[(?:source|listing|literal|comment|bibliography)\b{_REST}(?:\.\w{_REST})?"
        rf"(?!{_FENCE}|\.\w|=){_UNTIL_BLANK}",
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
        rf"(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION): |[ \t]++(?![-*.]+ |(?:[0-9]+|[a-z])\. )\S{_UNTIL_BLANK}",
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

ORG = Language(
    _any(
        rf"\*+ COMMENT\b{_REST}(?:(?!\*+ )[^\n]*\n)*+",
        r"(?P<level>\*+) +(?-i:TODO |DONE )?(?P<heading>[^\n]*?)(?: :[\w@:]+: *)?$\n?",
        rf"[ \t]*\#\+begin_(?P<fence>src|example|export|comment)\b.*?(?:^[ \t]*\#\+end_(?P=fence){_REST}|\Z)",
        rf"[ \t]*:(?:properties|logbook):.*?(?:^[ \t]*:end:{_REST}|\Z)",
        rf"[ \t]*(?P<formula>\\begin\{{.{{0,5000}}?\\end\{{[\w*]+\}}"
        rf"|\\\[.{{0,5000}}?\\\]|\$\$.{{0,5000}}?\$\$){_END}",
        rf"[ \t]*\#(?P<comment>(?: [^\n]*)?)$\n?|[ \t]*(?P<rule>-{{5,}}){_END}|\[fn:[\w-]+\]{_UNTIL_BLANK}",
        rf"[ \t]*(?:\#\+|\||:(?=\s)|:[\w-]+:(?={_END})|(?-i:SCHEDULED|DEADLINE|CLOSED|CLOCK):){_REST}",
        r"(?P<item>(?:[ \t]*(?:[-+]|[0-9]+[.)])|[ \t]+\*)[ \t]+(?:\[[ X-]\] )?(?:[^\n]{1,200}? ::(?=\s))?)",
        flags=re.IGNORECASE,
    ),
    re.compile(r"(?!)"),
    _any(
        r"\[(?:fn|cite)[:/](?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[\[[^\[\]]*\.(?:png|jpe?g|gif|svg|pdf)\]\]",
        r"<<[^<>\n]+>>|@@\w+:.{0,500}?@@|\{\{\{.{0,200}?\}\}\}|\\\\ *$",
        r"\[\[(?:[^\[\]]+\]\[|\*)?(?P<link>[^\[\]]+)\]\]|\\\((?P<math_in_brackets>.{1,1000}?)\\\)",
        DOLLARS,
        r"(?P<math_entity>\\[A-Za-z]+(?:\{\})?)",
        *map(enclosed, "=~*_", ["code", "code_too", "bold", "text"]),
        r"(?<![^\s('\"])" + enclosed("/", "text_slanted"),
        r"(?<!\S)\+\w[^+]{0,500}\+(?!\w)",
    ),
)


def write_outline(source: str, language: Language) -> Marked:
    # The same length, so that offsets hold.
    text = source.replace("\r\r\n", "  \n").replace("\r\n", " \n").replace("\r", "\n")
    marked = Marked(source, notes_markup=False)
    at, start, tag = 0, None, "p"

    def write(tag: str, first: int, last: int) -> None:
        marked.raw(f"<{tag}>")
        write_inline(marked, language.inline, text, first, last)
        marked.raw(f"</{tag}>")

    while at < len(text):
        line = _LINE.match(text, at)
        assert line
        is_blank = not line[0].strip()
        found = None if is_blank or start is not None else language.opening.match(text, at)
        if found and found.lastgroup == "underline":
            # A line that is not as long as the words above it opens a block.
            found = (
                found
                if abs(len(found["heading_underlined"].rstrip()) - len(found["underline"])) < 2
                else None
            )
        found = found or language.block.match(text, at)
        if not found and not is_blank:
            start, at = at if start is None else start, line.end()
            continue
        groups = {
            name.partition("_")[0]: name
            for name, value in (found.groupdict() if found else {}).items()
            if value
        }
        if start is not None:
            write(tag, start, at)
        start, tag = None, "li" if "item" in groups else "p"
        if found is None:
            at = line.end()
            continue
        if "heading" in groups:
            level = len(found[groups["level"]]) if "level" in groups else 2
            write(f"h{min(level, 6)}", *found.span(groups["heading"]))
        elif "comment" in groups:
            marked.comment(found["comment"], at)
        elif "formula" in groups:
            marked.formula()
        elif "rule" in groups:
            marked.raw("<hr>")
        at = found.end()
        if text[at - 1] != "\n" and (rest := _LINE.match(text, at)):
            start, at = at, rest.end()
    if start is not None:
        write(tag, start, at)
    return marked
