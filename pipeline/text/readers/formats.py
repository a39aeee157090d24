"""Which reader a file goes to."""

from collections.abc import Iterator
from pathlib import PurePath

from . import limits
from .json_rows import looks_like_json_lines, read_json, read_json_lines
from .model import Row
from .source import Source

_SUFFIXES = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
}
_ROW_READERS = {"jsonl": read_json_lines, "json": read_json}
RECORD_KINDS = frozenset(_ROW_READERS)


def kind_by_name(path: PurePath) -> str | None:
    return _SUFFIXES.get(PurePath(path.name.lower().removesuffix(".gz")).suffix)


def kind_by_content(source: Source) -> str:
    return (
        "jsonl"
        if source.opening.lstrip().startswith('{"') or looks_like_json_lines(source.opening)
        else "text"
    )


def read_rows(kind: str, source: Source) -> Iterator[Row]:
    return _ROW_READERS[kind](source)


def read_document(kind: str, source: Source) -> str:
    return source.text(limits.DOCUMENT_CHARACTERS)
