"""The prose of a reStructuredText file, Sphinx's included. docutils finds the blocks."""

import re

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.parsers.rst.languages import en as english
from docutils.parsers.rst.states import Inliner
from docutils.utils import new_document

from .marked_up import enclosed, write_inline
from .marking import Marked
from .source import damage_reported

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
_UNWANTED = re.compile(r"\.\.\s+(?:role|default-role|include|raw|csv-table)\s?::", re.IGNORECASE)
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
_LEFT_OUT = (
    nodes.system_message,
    nodes.figure,
    nodes.footnote,
    nodes.citation,
    nodes.field_list,
    nodes.option_list,
    nodes.substitution_definition,
    nodes.decoration,
)
_TAGS: dict[type, str] = {nodes.list_item: "li", nodes.definition: "dd"}
_SEARCHED_LINES = 200


def write_rst(source: str) -> Marked:
    writer = _Writer(source)
    content = "\n".join(" ".join(line[1].splitlines()).expandtabs() for line in writer.lines)
    content = _DIRECTIVE.sub(_as_note, content)
    settings = get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.syntax_highlight, settings.line_length_limit = "none", len(content)
    document = new_document("", settings)
    with damage_reported("reStructuredText"):
        Parser(inliner=_NoInliner()).parse(_UNWANTED.sub(".. unread::", content), document)
        writer.write(document, 0)
    return writer.marked


def _as_note(found: re.Match[str]) -> str:
    is_unknown = found["name"].lower() not in english.directives and not _CODE.search(found["name"])
    if _SPHINX.match(found["line"]) or (is_unknown and _SENTENCE.search(found["body"])):
        return f"{found[1]}.. note::" + "\n" * found[0].count("\n")
    return found[0]


class _NoInliner(Inliner):
    """docutils' own keeps no columns, knows no roles of Sphinx, and takes quadratic time on stray marks."""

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
        self.marked = Marked(source, notes_markup=False)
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
                self.marked.comment(node.astext(), self.lines[self._next - 1].end() if self._next else 0)
            elif isinstance(node, nodes.math_block):
                self.marked.formula()
            elif isinstance(node, nodes.transition):
                self.marked.raw("<hr>")
            elif isinstance(node, nodes.Element) and not isinstance(
                node, (nodes.TextElement, nodes.table, *_LEFT_OUT)
            ):
                tag = _TAGS.get(type(node), "div")
                self.marked.raw(f"<{tag}>")
                self.write(node, level + isinstance(node, nodes.section))
                self.marked.raw(f"</{tag}>")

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
                self.marked.raw(f"<{tag}>")
                write_inline(self.marked, _INLINE, self._source, start, last.start() + len(last[1].rstrip()))
                self.marked.raw(f"</{tag}>")
                self._next = number + len(written)
                return
