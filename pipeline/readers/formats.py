"""Which reader a file goes to. Readers that need a library are imported on first use."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from ..errors import InputError
from . import limits
from .delimited import read_delimited
from .json_rows import read_json, read_json_lines
from .marking import Marked
from .model import Prose, ReadOptions, Row
from .places import Trace
from .source import InputFile

_SUFFIXES = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown", ".mdown", ".mkd", ".rmd", ".qmd", ".myst", ".mdoc"], "markdown"),
    **dict.fromkeys([".rst", ".rest"], "rst"),
    **dict.fromkeys([".adoc", ".asciidoc"], "asciidoc"),
    **dict.fromkeys([".tex", ".latex", ".ltx"], "latex"),
    **dict.fromkeys([".docx", ".docm", ".dotx"], "word"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".conllu", ".conll"], "conll"),
    ".json": "json",
    ".parquet": "parquet",
    ".mdx": "mdx",
    ".org": "org",
    ".pdf": "pdf",
}
RECORD_KINDS = frozenset({"jsonl", "json", "delimited", "excel", "parquet"})

_SAVE_AS = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".pages"], ".docx"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], ".xlsx"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "a folder, by unpacking it"),
}
_UNREAD = {
    suffix: name
    for name, suffixes in {
        "Textile": ".textile",
        "wiki markup": ".wiki .mediawiki .creole .dokuwiki .jira",
        "Typst": ".typ",
        "Texinfo": ".texi .texinfo",
        "roff": ".man .roff .groff .ms .me .mom",
        "POD": ".pod",
        "RDoc": ".rdoc",
        "R documentation": ".rd",
        "Sweave": ".rnw",
        "LyX": ".lyx",
        "BibTeX": ".bib",
        "XML": ".xml .dita .dbk .docbook .sgml .tei .jats .nxml .fodt .fb2 .opml",
        "a Jupyter notebook": ".ipynb",
        "EPUB": ".epub",
        "a slide deck": ".pptx .ppt .odp",
        "e-mail": ".eml .mbox .mht .mhtml",
        "subtitles": ".srt .vtt",
        "a page template": ".njk .liquid .jinja .j2 .hbs .erb .haml .pug .vue .svelte .astro .jsx .tsx .php",
    }.items()
    for suffix in suffixes.split()
}
_UNREAD_OPENING = re.compile(
    r"\s*(?:(?P<XML><\?xml|<!DOCTYPE)|(?P<roff>\.TH |[.']\\\")|(?P<Texinfo>\\input texinfo))"
)
_OPENINGS = {
    "jsonl": re.compile(r'\s*\{\s*"[^"\n]*"\s*:'),
    "json": re.compile(r'\s*\[\s*\{\s*"[^"\n]*"\s*:'),
    "html": re.compile(
        r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|(?:html|head|body|p|div|h1)[\s>])",
        re.I | re.S,
    ),
    "latex": re.compile(r"(?:\s*+%.*+)*+\s*\\(?:documentclass|(?:chapter|section)\*?\{|begin\{)"),
    "markdown": re.compile(r"\s*(?:---\s*\n\w+:|#{1,3} \w.*\n\s*\n)"),
    "asciidoc": re.compile(r"= \w.*\n"),
    "org": re.compile(r"\s*#\+\w+:"),
    "rst": re.compile(r"\s*(?:\.\. _[\w -]+:|\.\. [\w-]+::)"),
}


def kind_by_name(path: PurePath) -> str | None:
    suffix = _suffix(path)
    # OntoNotes has .gold_conll, .v4_auto_conll and more.
    return "conll" if suffix.endswith("_conll") else _SUFFIXES.get(suffix)


def kind_of(path: PurePath | None, source: InputFile) -> str:
    """By the suffix; by the content for standard input and for a suffix that says nothing."""
    if source.head.startswith(b"%PDF-"):
        return "pdf"
    if source.head.startswith(b"{\\rtf"):
        raise InputError("RTF is not read. Save it as .docx or as plain text.")
    if path and (kind := kind_by_name(path)):
        return kind
    if path and (target := _SAVE_AS.get(_suffix(path))):
        raise InputError(f"{_suffix(path)} files are not read. Save it as {target}.")
    kind = next((kind for kind, opening in _OPENINGS.items() if opening.match(source.opening)), None)
    unread = _UNREAD.get(_suffix(path)) if path else None
    if not unread and not kind and (found := _UNREAD_OPENING.match(source.opening)):
        unread = found.lastgroup
    if unread:
        raise InputError(
            f"it is {unread}, which is not read. Convert it to Markdown, with pandoc for example."
        )
    return kind or "text"


def read_rows(kind: str, source: InputFile, options: ReadOptions) -> Iterator[Row]:
    match kind:
        case "excel":
            from .excel import read_excel

            return read_excel(source, options)
        case "parquet":
            from .parquet import read_parquet

            return read_parquet(source)
        case "delimited":
            return read_delimited(source, options)
        case "json":
            return read_json(source)
        case _:
            return read_json_lines(source)


def read_document(kind: str, source: InputFile) -> Prose:
    match kind:
        case "markdown" | "mdx":
            from .markdown import read_markdown

            return read_markdown(source, is_mdx=kind == "mdx")
        case "rst" | "latex" | "asciidoc" | "org":
            from .html import prose_of

            text = source.text(limits.DOCUMENT_CHARACTERS)
            limits.check_document(len(text))
            return prose_of(_marked(kind, text.replace("\0", " ")), source.name)
        case "html":
            from .html import read_html

            return read_html(source)
        case "word":
            from .word import read_word

            return read_word(source)
        case "pdf":
            from .pdf import read_pdf

            return read_pdf(source)
        case _:
            text = source.text(limits.DOCUMENT_CHARACTERS)
            return Prose(text, Trace(text))


def _marked(kind: str, text: str) -> Marked:
    match kind:
        case "rst":
            from .rst import write_rst

            return write_rst(text)
        case "latex":
            from .latex import write_latex

            return write_latex(text)
        case _:
            from .outlines import ASCIIDOC, ORG, write_outline

            return write_outline(text, ORG if kind == "org" else ASCIIDOC)


def _suffix(path: PurePath) -> str:
    name = path.name.lower().removesuffix(".gz")
    # Sphinx publishes its sources as .rst.txt.
    return PurePath(name.removesuffix(".txt") if name.endswith((".rst.txt", ".md.txt")) else name).suffix
