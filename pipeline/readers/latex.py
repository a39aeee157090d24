"""LaTeX. pylatexenc parses it; nothing is run, and no other file is opened."""

import re
from collections.abc import Sequence
from typing import Any

from pylatexenc import latexwalker as tex
from pylatexenc.macrospec import LatexContextDb, std_environment, std_macro

from ..errors import InputError
from .builder import tex_to_text
from .html import extract_prose
from .markup import HtmlWriter, braced, unix_newlines
from .passage import Prose
from .streams import parse_errors
from .text import word_set

_HEADINGS = {"part": 1, "chapter": 1, "section": 2, "subsection": 3, "subsubsection": 4, "paragraph": 5}
_HEADINGS |= {"subparagraph": 6, "title": 1, "frametitle": 2}
# Commands, with their argument specifications. The last argument is read.
_READ = {
    **dict.fromkeys(_HEADINGS, "*[{"),
    **dict.fromkeys(
        word_set("textbf emph textit textsl textsc texttt textrm textsf textup underline mbox text"), "{"
    ),
    **dict.fromkeys(word_set("href textcolor foreignlanguage hypertarget hyperlink colorbox"), "[{{"),
    **dict.fromkeys(word_set("hyperref url"), "[{"),
    "texorpdfstring": "{{",
}
# These stand for a name or a number that only TeX knows. Their key is read in its place.
_NAMED = dict.fromkeys(
    word_set("citet Citet textcite Textcite citeauthor newcite gls Gls ac acs acl"), "*[[{"
)
_NUMBERED = dict.fromkeys(word_set("ref eqref pageref cref Cref autoref vref nameref"), "*{")
_KINDS = {"fig": "Figure", "tab": "Table", "sec": "Section", "eq": "Equation", "app": "Appendix"}
_KIND = re.compile(rf"\{{({'|'.join(_KINDS)})")
_LEFT_OUT = {
    **dict.fromkeys(
        word_set("cite citep citealp citealt citeyear parencite autocite footcite nocite"), "*[[{"
    ),
    **dict.fromkeys(
        word_set(
            "footnote footnotetext thanks marginpar todo index label caption includegraphics input include",
            "author date affiliation affil address institute email keywords bibliography bibliographystyle",
            "addbibresource usepackage documentclass vspace hspace color pagestyle thispagestyle pagenumbering",
            "markright phantom sout hyphenation graphicspath hypersetup lstset subtitle lstinputlisting",
        ),
        "*[{",
    ),
    **dict.fromkeys(
        word_set("setlength addtolength setcounter addtocounter markboth rule captionof setkeys"), "[{{"
    ),
    **dict.fromkeys(word_set("newcommand renewcommand providecommand DeclareMathOperator"), "*{[[{"),
    **dict.fromkeys(word_set("newenvironment renewenvironment"), "*{[[{{"),
    **dict.fromkeys(word_set("addcontentsline definecolor"), "{{{"),
    **dict.fromkeys(word_set("maketitle today footnotemark printbibliography"), ""),
}
_FORMULAS = word_set("equation align alignat flalign gather multline eqnarray displaymath")
_SKIPPED = word_set(
    "table wraptable sidewaystable tabular tabularx tabulary longtable tabbing algorithm algorithmic"
)
_FLOATS = word_set(
    "figure wrapfigure sidewaysfigure thebibliography tikzpicture picture titlepage keywords keyword",
    "IEEEkeywords CCSXML",
)
_TABLE_MARKUP = re.compile(r"\\(?:begin|end|label)\{[^{}]*+\}(?:\[\w+\]|\{[^{}]*+\})?|\\[A-Za-z]*|[&{}]|%.*")
_LISTS = word_set("itemize enumerate description compactitem compactenum")
_ARGUMENTS = {"minipage": "[[[{", "multicols": "{", "otherlanguage": "{", "spacing": "{", "list": "{{"}
_LOGOS = {"TeX": "TeX", "LaTeX": "LaTeX", "LaTeXe": "LaTeX2e", "BibTeX": "BibTeX"}
_SPECIALS = {"~": " ", "``": "“", "''": "”", "--": "–", "---": "—", "&": " "}
_CODE = (
    r"(?i:[a-z]{0,20}(?:verbatim|listing|code|chunk)|lst[a-z]{1,20}|minted|highlighting|comment|alltt"
    r"|filecontents|(?:s|code)(?:in|out)put|knitrout)\*?"
)
# What is masked before parsing. The first alternative keeps the others from starting in a comment or a
# formula. A `$` that its paragraph does not close would make a formula of the rest of the file.
_MASKED = re.compile(
    r"(?P<kept>\\[\\%$]|%[^\r\n]*+|\$\$|\$(?:[^$\\%\n]|\\.|%[^\n]*+|\n(?![ \t]*\n)){1,3000}+\$)"
    rf"|\\begin\{{(?P<name>{_CODE})\}}(?P<code>.*?)(?:\\end\{{(?P=name)\}}|\Z)"
    r"|(?P<inline>\\(?:verb\*?|lstinline(?:\[[^\]\n]{0,200}\])?))(?P<mark>[^\w\s{\[*])[^\n]{0,500}?(?P=mark)"
    r"|\\(?:url|href|nolinkurl|path|code|Sexpr|lstinline|mintinline\{\w+\})\{(?P<address>[^{}]*+)\}"
    r"|(?P<key>\\[A-Za-z]{0,20}(?:label|[Ii]ndex)\w{0,20}\{[^{}]*+\})"
    rf"|\\iffalse\b.*?(?:\\fi\b|\Z)|\\[gex]?def\s*\\[\w@]+[^{{}}\n]{{0,40}}{braced(6)}"
    r"|\\cite\w*\{[^{}]*+\}(?:,|--)[ ~]*(?=\\cite)|\\(?:[vh]skip|kern) ?-?[0-9.]+ ?[a-z]{2}"
    r"|(?<![`\\])`(?!`)|(?P<dollar>\$)",
    re.DOTALL,
)
_DEFINITION = re.compile(rf"\\(?:(?:re)?newcommand\*?|def)\s*\{{?\\([A-Za-z]+)\}}?\s*({braced(6)})")
_LONGEST_DEFINITION = 200
_BODY = re.compile(r"^[^%\n]*?\\begin\s*\{document\}", re.MULTILINE)
_COMMAND = re.compile(r"\\([A-Za-z]+)")
# Stands for a `$` that opens no formula.
_DOLLAR = "＄"
_COMMAND_AS_WORD = re.compile(r"\\[A-Za-z]+(?:\{\}|\\ )|(?<=\w[ \n])\\[A-Za-z]+[,.;:?!)]")
_PREPOSITION = re.compile(r"\b(?:of|in|by|to|from|with|see|and|following|than)[\s~]+\Z", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:(?<!al)[.!?]\s|\n\s*\n|\\item|\A)\s*\Z")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


def read_latex(source: str) -> Prose:
    if re.search(r"^\\start(?:text|component|product)\b", source, re.MULTILINE):
        raise InputError("it is ConTeXt, which is not read. Give the PDF that it makes.")
    text = unix_newlines(source)
    definitions = {name: body for name, body in _DEFINITION.findall(text) if len(body) <= _LONGEST_DEFINITION}
    parsed = _MASKED.sub(_mask, text)
    start = body.end() if (body := _BODY.search(parsed)) else 0
    writer = _Writer(source, parsed.replace(_DOLLAR, "$"), start, _LOGOS | definitions)
    for comment in re.finditer(r"%+([^\n]*)", text[:start]):
        writer.html.comment(comment[1], comment.start())
    listings = (found for found in _MASKED.finditer(text, start) if found["name"] not in (None, "comment"))
    writer.html.skipped += [found["code"] for found in listings]
    with parse_errors("LaTeX"):
        walker = tex.LatexWalker(parsed[start:].partition("\\end{document}")[0], _context())
        writer.write(walker.get_latex_nodes()[0])
    return extract_prose(writer.html)


def _mask(found: re.Match[str]) -> str:
    """A harmless replacement of the same length, so that offsets hold."""
    if found[0] == "`":
        return "‘"
    if found["address"] is not None:
        return found[0].replace("%", "-").replace("$", _DOLLAR)
    if found["inline"]:
        return "\\verb".rjust(len(found["inline"])) + found[0][len(found["inline"]) :]
    if found["key"]:
        return "\\label{".ljust(len(found[0]) - 1) + "}"
    if found["dollar"]:
        return _DOLLAR
    return found["kept"] or ("\n\n" if found["name"] else "").ljust(len(found[0]))


def _context() -> LatexContextDb:
    context = tex.get_default_latex_context_db()
    macros = [std_macro(name, form) for name, form in (_READ | _NAMED | _NUMBERED | _LEFT_OUT).items()]
    environments = [std_environment(name, form) for name, form in _ARGUMENTS.items()]
    context.add_context_category("prose", macros, environments, prepend=True)
    context.set_unknown_environment_spec(std_environment("", "["))
    return context


class _Writer:
    def __init__(self, source: str, text: str, body_start: int, definitions: dict[str, str]) -> None:
        self.html = HtmlWriter(source, tracks_markup=False)
        self.text = text
        self._body_start = body_start
        self._definitions = definitions

    def write(self, nodes: Sequence[Any]) -> None:
        for node in filter(None, nodes):
            start = self._body_start + node.pos
            end = start + node.len
            if isinstance(node, tex.LatexCharsNode):
                for gap in _BLANK_LINE.finditer(self.text, start, end):
                    self.html.lines(self.text, start, gap.start())
                    self._end_paragraph()
                    start = gap.end()
                self.html.lines(self.text, start, end)
            elif isinstance(node, tex.LatexGroupNode):
                self.write(node.nodelist)
            elif isinstance(node, tex.LatexSpecialsNode):
                self.html.text(_SPECIALS.get(node.specials_chars, node.specials_chars), start, end)
            elif isinstance(node, tex.LatexCommentNode):
                self.html.comment(node.comment.lstrip("%"), start)
                self._space(node.comment_post_space, end)
            elif isinstance(node, tex.LatexMathNode) and node.displaytype == "inline":
                self._formula(start + len(node.delimiters[0]), end - len(node.delimiters[1]))
            elif isinstance(node, tex.LatexMathNode):
                self.html.display_math()
            elif isinstance(node, tex.LatexEnvironmentNode):
                self._environment(node.environmentname.rstrip("*"), node.nodelist, start, end)
            else:
                self._macro(node, start, end)

    def _end_paragraph(self) -> None:
        self.html.raw("<div></div>")

    def _space(self, swallowed: str, end: int) -> None:
        """The white space that a comment or a command takes with it may hold a paragraph's end."""
        if _BLANK_LINE.search(self.text, end - len(swallowed), end + 1):
            self._end_paragraph()

    def _formula(self, start: int, end: int) -> None:
        written = self.text[start:end]
        expanded = _COMMAND.sub(lambda found: self._definitions.get(found[1], found[0]), written)
        # A symbol that another file defines reads as its name.
        symbols = "" if "{" in written else "".join(_COMMAND.findall(written))
        self.html.text(tex_to_text(expanded) or symbols, start, end)

    def _environment(self, name: str, nodes: Sequence[Any], start: int, end: int) -> None:
        if name in _FORMULAS:
            self.html.display_math()
        elif name in _SKIPPED:
            self.html.skipped.append(_TABLE_MARKUP.sub(" ", self.text[start:end]))
        elif name not in _FLOATS:
            tag = "li" if name in _LISTS else "div"
            self.html.raw(f"<div><{tag}>")
            self.write(nodes)
            self.html.raw(f"</{tag}></div>")

    def _is_textual_citation(self, start: int, end: int) -> bool:
        """Whether the sentence needs a citation, as in `shown in [1]` and `[1] shows`."""
        before, after = self.text[max(start - 20, 0) : start], self.text[end : end + 20]
        opens = _SENTENCE_START.search(before) and after.lstrip()[:1].islower()
        return bool(opens or _PREPOSITION.search(before))

    def _macro(self, node: Any, start: int, end: int) -> None:
        name = node.macroname
        arguments = list(filter(None, node.nodeargd.argnlist if node.nodeargd else ()))
        if name in ("item", "par", "bibitem"):
            self._end_paragraph()
        elif name in _READ:
            tag = f"h{_HEADINGS[name]}" if name in _HEADINGS else "b" if name == "textbf" else "span"
            self.html.raw(f"<{tag}>")
            self.write(arguments[-1:])
            self.html.raw(f"</{tag}>")
        elif name in _NAMED:
            self.write(arguments[-1:])
        elif name in _NUMBERED:
            kind = _KIND.search(self.text, start, end) if name not in ("ref", "eqref", "pageref") else None
            self.html.text(f"{_KINDS[kind[1]]} 1" if kind else "1", start, end)
        elif name in ("cite", "citealp", "citealt") and self._is_textual_citation(start, end):
            self.html.text("[1]", start, end)
        elif name in _LEFT_OUT:
            self.html.omit()
        elif name == "verb":
            self.write(arguments)
        elif name in ("\\", " ", "\n", "newline"):
            self.html.raw(" ")
        else:
            # Accents, symbols and the writer's own abbreviations.
            written = self.text[start:end].rstrip()
            text = tex_to_text(self._definitions.get(name, written))
            # An unknown command gives nothing, unless it is set off as a word.
            is_word = _COMMAND_AS_WORD.match(self.text, start) is not None
            self.html.text(text or name * is_word, start, start + len(written))
            if name in self._definitions and node.macro_post_space:
                self.html.raw(" ")
        if not arguments:
            self._space(node.macro_post_space, end)
