"""Texts that a program holds: whatever a file may hold, and frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from ..errors import InputError, UsageError
from .chats import is_chat, is_turn, replies
from .grid import plain
from .model import Passage, ReadOptions, Row, Unreadable
from .records import Origin, filled, texts_of

CORPUS = "texts"
_ORIGIN = Origin("texts", "", CORPUS)
Text = Passage | Unreadable


def given_text(id: str, value: object, *, lines: bool = False, named: bool = True) -> Text:
    """A string, its sentences, or a chat."""
    try:
        return filled(
            Passage(id, CORPUS, "", named=named),
            "text",
            plain(value) if hasattr(value, "__len__") else value,
            lines,
            f"text {id}",
        )
    except InputError as error:
        return Unreadable(id, CORPUS, f"{id} ({type(value).__name__}): {error}")


def is_one_text(texts: object) -> bool:
    return isinstance(texts, str) or is_chat(texts)


def read_given(texts: Any, options: ReadOptions) -> Iterator[Text]:
    """A mapping's keys and a frame's index are ids. Other texts are numbered from 1, unless they have their own."""
    if isinstance(texts, bytes) or (
        not isinstance(texts, Iterable) and not hasattr(texts, "__arrow_c_stream__")
    ):
        raise UsageError(
            f"texts is {type(texts).__name__}. Give strings, records or a frame, or a path without `texts=`."
        )
    if (
        isinstance(texts, Mapping)
        and isinstance(texts.get("id"), list)
        and isinstance(texts.get("text"), list)
    ):
        texts = [dict(zip(texts, row, strict=False)) for row in zip(*texts.values(), strict=False)]
    if is_one_text(texts) or _is_record(texts):
        texts = [texts]
    if isinstance(texts, Mapping):
        found = _read(((str(id), value) for id, value in texts.items()), options, named=True)
        return (replace(text, id=str(id)) for id, text in zip(texts, found, strict=True))
    if hasattr(texts, "iloc"):
        ids = [":".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in texts.index]
        # Numbers that nobody has named are positions, which another frame will have too.
        named = texts.index.name is not None or texts.index.dtype.kind not in "iu"
        cells = texts.astype(object).where(texts.notna(), None)
        return _read(
            zip(ids, cells.to_dict("records") if texts.ndim > 1 else cells, strict=True), options, named
        )
    if hasattr(texts, "__arrow_c_stream__"):
        import pyarrow  # type: ignore[import-untyped, unused-ignore]

        texts = pyarrow.chunked_array(texts).to_pylist()
    return _read(((str(number), value) for number, value in enumerate(texts, 1)), options, named=False)


def _is_record(value: object) -> bool:
    """As against texts by id."""
    if not isinstance(value, dict):
        return False
    has_text = any(key in value for key in ("text", "sentences", "messages"))
    return (
        ("id" in value and has_text)
        or (is_turn(value) and "content" in value)
        or bool(replies(value.get("choices")))
    )


def _record(value: Mapping[object, object]) -> dict[str, object]:
    record = {str(key): plain(item) for key, item in value.items()}
    return {"messages": [record]} if record.keys() == {"role", "content"} else record


def _read(labelled: Iterable[tuple[str, Any]], options: ReadOptions, named: bool) -> Iterator[Text]:
    numbered = enumerate(labelled, 1)
    for are_records, group in groupby(numbered, lambda item: isinstance(item[1][1], Mapping)):
        if not are_records:
            lines = options.sentence_per_line
            yield from (given_text(id, value, lines=lines, named=named) for _, (id, value) in group)
            continue
        rows = (Row("record", number, _record(value), label=id) for number, (id, value) in group)
        try:
            for text in texts_of(rows, _ORIGIN, options):
                yield replace(text, named=True) if named and isinstance(text, Passage) else text
        except InputError as error:
            raise InputError(f"texts: {error}") from None
