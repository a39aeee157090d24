"""Which reader a file goes to. Readers that need a library are imported on first use."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from ...errors import InputError
from . import limits
from .delimited import read_delimited
from .json_rows import read_json, read_json_lines
from .model import Prose, ReadOptions, Row
from .places import Trace
from .source import InputFile

_SUFFIXES = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".conllu", ".conll"], "conll"),
    ".json": "json",
    ".parquet": "parquet",
    ".docx": "word",
    ".pdf": "pdf",
}
RECORD_KINDS = frozenset({"jsonl", "json", "delimited", "excel", "parquet"})

_SAVE_AS = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".pages"], ".docx"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], ".xlsx"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "a folder, by unpacking it"),
}
_RECORD = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_RECORDS = re.compile(r'\s*\[\s*\{\s*"[^"\n]*"\s*:')
_HTML = re.compile(r"\s*<(?:!doctype html|html[\s>])", re.IGNORECASE)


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
    if _RECORD.match(source.opening):
        return "jsonl"
    if _RECORDS.match(source.opening):
        return "json"
    return "html" if _HTML.match(source.opening) else "text"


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
        case "markdown":
            from .markdown import read_markdown

            return read_markdown(source)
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


def _suffix(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix
