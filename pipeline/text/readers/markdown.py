"""The prose of a Markdown file, by way of HTML so that the two count alike."""

import re
from functools import cache

from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from ...errors import InputError
from . import limits
from .html import prose_of
from .model import Prose
from .source import InputFile

# YAML or TOML. It must open with a key, since `---` is also a rule above ordinary text.
_FRONT_MATTER = re.compile(
    r"\s*(?:---|\+\+\+)[ \t]*\n(?=\s*(?:#|\[|[\w\"' -]{1,60}[:=])).*?\n(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_DISPLAY_MATH = re.compile(r"^\$\$[^$]{0,5000}\$\$[ \t]*$", re.MULTILINE)


def read_markdown(source: InputFile) -> Prose:
    content = source.text(limits.DOCUMENT_CHARACTERS)
    limits.check_document(len(content))
    content = _LINE_END.sub("\n", content).replace("\0", "")
    if front_matter := _FRONT_MATTER.match(content):
        content = content[front_matter.end() :]
    parser = _parser()
    footnotes: dict[str, object] = {}
    too_deep = InputError(
        f"its lists, quotes or notes are nested more than {limits.NESTING} deep. Flatten them."
    )
    try:
        tokens = parser.parse(_DISPLAY_MATH.sub("", content), footnotes)
    except RecursionError as error:
        raise too_deep from error
    # The parser drops what lies deeper without a word.
    if any(token.level >= limits.NESTING for token in tokens):
        raise too_deep
    return prose_of(parser.renderer.render(tokens, parser.options, footnotes), source.name)


@cache
def _parser() -> MarkdownIt:
    # Line breaks are kept for --sentence-per-line; otherwise they count as spaces.
    parser = MarkdownIt("commonmark", {"breaks": True, "maxNesting": limits.NESTING + 1})
    return parser.enable(["table", "strikethrough"]).use(footnote_plugin, inline=False)
