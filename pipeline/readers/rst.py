"""reStructuredText, with Sphinx's directives. docutils parses the blocks."""

import re

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.parsers.rst.languages import en as english
from docutils.parsers.rst.states import Inliner
from docutils.utils import new_document

from .html import extract_prose
from .markup import HtmlWriter, enclosed
from .passage import Prose
from .streams import parse_errors

_LINE = re.compile(r"([^\r\n]*)(?:\r{0,2}\n|\r|\Z)")
# Sphinx's directives that hold prose, with their arguments and options. docutils would drop them whole.
_SPHINX = re.compile(
    r"(?:seealso|version\w+|deprecated|only|ifconfig|tabs?|tab-\w+|group-tab|dropdown|card|grid[\w-]*"
    r"|glossary|(?:\w+:)?(?:function|method|classmethod|staticmethod|exception|attribute|data|decorator|option"
    r"|envvar|describe|confval|property)|\w+:class|class(?=:: +[\w.]*[A-Z(]))::"
)
_DIRECTIVE = re.compile(
    r"^( *)\.\. (?P<line>(?P<name>[\w:-]+)::.*)(?:\n\1 +(?::[\w-]+:(?: .*)?|[\w.]+\(.*\))$)*+"
    r"(?=(?P<body>(?:\n(?:\1 .*)?$){0,8}+))",
    re.MULTILINE,
)
# A project's directive is taken for prose if it opens with a sentence.
_SENTENCE = re.compile(r"\n\n +[A-Z][a-z]*\s++(?:\S++\s++){2,60}?\S*?[\w`)][.:](?:\s|\Z)")
_CODE = re.compile("code|literal|test|output|python|console|plot|figure|table")
# These would change docutils' own tables for the whole process, or open other files.
_UNSAFE_DIRECTIVE = re.compile(r"\.\.\s+(role|default-role|include|raw|csv-table)\s?::", re.IGNORECASE)
# docutils quotes a directive in an error if it, or one of its options, is Sphinx's.
_LISTING = re.compile(
    r"\.\. (?:code|sourcecode|doctest|test|ipython|[\w-]*table)[\w-]*::.*?\n\n(.*)", re.DOTALL
)
_INLINE = re.compile(
    "|".join(
        [
            r"\\\s|\\(?P<code_escaped>.)",
            enclosed("``", "code"),
            r":math:`(?P<math>[^`]{1,1000})`|:(?:cite|footcite)[\w:]*:`[^`]{1,1000}`",
            r"(?::[\w.+:-]{1,40}:)?_?`(?:~(?:\w+\.)*|!)?(?P<code_role>[^`]{1,1000}?)(?:\s*<[^`<>]*>)?`(?!_)",
            r"`(?P<link>[^`]{1,1000}?)(?:\s*<[^`<>]*>)?`__?",
            enclosed("**", "bold"),
            enclosed("*", "text"),
            r"\[(?:[0-9]+|\#[\w-]*|\*|[A-Za-z][\w.-]*)\]_|\|(?P<code_name>\w[^|\r\n]{0,60})\|_{0,2}",
            r"(?<=[^\W_])__?(?![\w(])(?<!\w__)|\s::\Z|(?<=:):\Z",
        ]
    ),
    re.DOTALL,
)
_NOTES = (nodes.footnote, nodes.citation, nodes.system_message, nodes.decoration)
_LEFT_OUT = (nodes.TextElement, nodes.table, nodes.figure, nodes.field_list, nodes.option_list, *_NOTES)
_TAGS: dict[type, str] = {nodes.list_item: "li", nodes.definition: "dd"}
_SEARCHED_LINES = 200


def read_rst(source: str) -> Prose:
    writer = _Writer(source)
    content = "\n".join(" ".join(line[1].splitlines()).expandtabs() for line in writer.lines)
    content = _DIRECTIVE.sub(_as_note, content)
    settings = get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.syntax_highlight, settings.line_length_limit = "none", len(content)
    document = new_document("", settings)
    with parse_errors("reStructuredText"):
        Parser(inliner=_NoInliner()).parse(_UNSAFE_DIRECTIVE.sub(r".. unread-\1::", content), document)
        writer.write(document, 0)
    return extract_prose(writer.html)


def _as_note(found: re.Match[str]) -> str:
    is_unknown = found["name"].lower() not in english.directives and not _CODE.search(found["name"])
    if _SPHINX.match(found["line"]) or (is_unknown and _SENTENCE.search(found["body"])):
        return f"{found[1]}.. note::" + "\n" * found[0].count("\n")
    return found[0]


class _NoInliner(Inliner):
    """docutils' own keeps no columns, knows no Sphinx roles, and takes quadratic time on unpaired markup."""

    def init_customizations(self, settings: object) -> None:
        """It needs no patterns."""

    def adjust_uri(self, uri: str) -> str:
        return uri

    def parse(
        self, text: str, *_: object, **__: object
    ) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.Text(text)], []


class _Writer:
    def __init__(self, source: str) -> None:
        self.html = HtmlWriter(source, tracks_markup=False)
        self.lines = list(_LINE.finditer(source))
        self._source = source
        self._next = 0

    def write(self, parent: nodes.Element, level: int) -> None:
        for node in parent.children:
            if isinstance(node, nodes.paragraph | nodes.line):
                self._block(node, "p")
            elif isinstance(node, nodes.title) and isinstance(parent, nodes.section):
                self._block(node, f"h{min(level, 6)}")
            elif isinstance(node, nodes.term | nodes.rubric):
                self._block(node, "dt")
            elif isinstance(node, nodes.comment):
                self.html.comment(node.astext(), self.lines[self._next - 1].end() if self._next else 0)
            elif isinstance(node, nodes.math_block):
                self.html.display_math()
            elif isinstance(node, nodes.transition):
                self.html.raw("<hr>")
            elif isinstance(node, nodes.literal_block | nodes.doctest_block | nodes.table):
                self.html.skipped.append(node.astext())
            elif isinstance(node, nodes.system_message) and (listing := _LISTING.match(node[-1].astext())):
                self.html.skipped.append(listing[1])
            elif isinstance(node, nodes.Element) and not isinstance(node, _LEFT_OUT):
                tag = _TAGS.get(type(node), "div")
                self.html.raw(f"<{tag}>")
                self.write(node, level + isinstance(node, nodes.section))
                self.html.raw(f"</{tag}>")

    def _block(self, node: nodes.Element, tag: str) -> None:
        """docutils keeps no columns, and its lines can be off by a few, so the block is found by its text."""
        written = node.rawsource.split("\n")
        opening = "".join(written[0].split())
        hint = max((node.line or 0) - 4, self._next)
        for number in range(hint, min(hint + _SEARCHED_LINES, len(self.lines) - len(written) + 1)):
            line = self.lines[number]
            if opening and "".join(line[1].split()).endswith(opening):
                start = [found.start() for found in re.finditer(r"\S", line[1])][-len(opening)] + line.start()
                last = self.lines[number + len(written) - 1]
                self.html.element(tag, _INLINE, self._source, (start, last.start() + len(last[1].rstrip())))
                self._next = number + len(written)
                return
