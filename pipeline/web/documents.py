"""From what a request holds to documents. All of it is in memory: a name is never taken as a path."""

import io
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..errors import InputError
from ..readers import Passage, ReadOptions, Unreadable, files, streams
from ..readers.passage import Prose, Row
from ..readers.records import Origin, to_passages
from ..readers.streams import InputFile
from ..scoring.inputs import Item

CORPUS = "service"
_DRAFT = "The draft"
# What Markdown would take for markup: anywhere, at the start of a line, and after the number of a list item.
_MARKUP = re.compile(
    r"[\\`*_\[<$|]|&(?=#?\w+;)|^[#>+=~-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )", re.MULTILINE
)


def _row(number: int, record: object) -> Row:
    values = {"text": record} if isinstance(record, str) else record
    if isinstance(values, dict):
        return Row("record", number, values)
    return Row("record", number, problem='it is not a JSON object. Write it as {"id": "a", "text": "..."}.')


def of_records(records: Sequence[object], reading: ReadOptions, corpus: str = CORPUS) -> list[Item]:
    """One for each record, read as the lines of a corpus are."""
    rows, origin = [_row(*numbered) for numbered in enumerate(records, 1)], Origin("documents", "", corpus)
    try:
        return list(to_passages(rows, origin, reading))
    except (InputError, RecursionError) as error:
        # A file with no field of text is one error. Here each record is owed its row.
        ids = (row.values.get(reading.id_column or "id") for row in rows)
        return [
            Unreadable(str(id if isinstance(id, str | int) else number), corpus, f"documents: {error}")
            for number, id in enumerate(ids, 1)
        ]


def _prose(kind: str, source: InputFile) -> Prose:
    prose = files.read_document(kind, source)
    streams.check_document(len(prose.content))
    return prose


def of_draft(text: str, markdown: bool) -> Passage:
    try:
        streams.check_document(len(text))
        if not markdown:
            return Passage(_DRAFT, CORPUS, text)
        prose = _prose("markdown", InputFile(_DRAFT, io.BytesIO(text.encode(errors="replace"))))
    except InputError as error:
        raise InputError(f"{_DRAFT}: {error}") from None
    return Passage(_DRAFT, CORPUS, **prose._asdict())


def _as_markdown(prose: Prose) -> str:
    def escaped(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text.strip())

    parts: list[str] = []
    start = 0
    for offset, text, level in prose.headings:
        parts += escaped(prose.content[start:offset]), f"{'#' * min(level, 6)} {escaped(text)}"
        start = offset
    return "\n\n".join(filter(None, [*parts, escaped(prose.content[start:])]))


def editable(name: str, data: bytes) -> dict[str, object]:
    """A file as a draft: text and Markdown as they are, and of other formats the prose with its headings."""
    try:
        source = InputFile(name, io.BytesIO(data))
        kind = files.detect_format(PurePosixPath(name), source)
        if kind in files.RECORD_FORMATS or kind == "conll":
            raise InputError(
                "it is a corpus, not one document. Run `coherence explain FILE --html OUT` on it."
            )
        prose = _prose(kind, source)
        if not prose.content.strip():
            raise InputError("it holds no prose. Check that it is the right file.")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if kind in ("text", "markdown"):
        return {
            "text": (prose.source_map.source or prose.content).removeprefix("\ufeff"),
            "markdown": kind == "markdown",
        }
    return {
        "text": _as_markdown(prose) if prose.headings else prose.content,
        "markdown": bool(prose.headings),
    }
