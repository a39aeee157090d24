"""From records, in a file or in memory, to passages: find the text column and the id column."""

import datetime
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, groupby, islice
from typing import Any

from ..errors import InputError, UsageError
from .chats import (
    Reply,
    context_of,
    is_chat,
    is_turn,
    last_question,
    parse_cell,
    read_answers,
    replies,
    split_sentences,
    strip_template,
)
from .passage import File, OffsetMap, Passage, ReadOptions, Row, SourceMap, Unreadable
from .streams import check_document

CORPUS = "texts"
TEXT_NAMES = ("sentences", "text")
# `custom_id` is first, as a batch's results have the caller's id there and the service's own in `id`.
_ID_NAMES = "customid id docid documentid textid essayid articleid uid uuid recordid".split()  # noqa: SIM905
_REPLY_NAMES = ("response", "output", "completion", "answer", "generation", "reply")
_PATH_STEP = re.compile(r"[^.\[\]/]+")
_LIST_INDEX = re.compile(r"-?[0-9]{1,9}")
_MISSING = object()
_SAMPLE_ROWS = 20
_PROSE_WORDS = 6
_PHRASE_WORDS = 3
_LINE_END = re.compile(r"[\r\n\x85\u2028\u2029]")
_CHAT_START = re.compile(r"""\s*\[\s*\{\s*["'](?:role|from|content)["']""")


@dataclass(frozen=True)
class Origin:
    """A file as the user knows it. `prefix` tells apart the row numbers of files that share a corpus."""

    name: str
    id: str
    corpus: str
    prefix: str = ""
    path: str | None = None
    file: File | None = None

    def passage(self, id: str, content: str = "", **attributes: Any) -> Passage:
        """One of the file's many documents. These have no line numbers."""
        attributes |= {"path": self.path, "file": self.file, "source_map": SourceMap(is_field=True)}
        return Passage(id, self.corpus, content, **attributes)


def to_passages(rows: Iterable[Row], origin: Origin, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Raises InputError if the file as a whole has no usable column."""
    rows = iter(rows)
    sample, failure = _sample(rows, TEXT_NAMES if options.text_column is None else (options.text_column,))
    records = [row.values for row in sample if row.problem is None]
    text_columns = _text_columns(records, options) if records else TEXT_NAMES
    if records and options.id_column is not None:
        _require(options.id_column, records, "--id-column")
    if records and options.context_column is not None:
        _require(options.context_column, records, "--context-column")
    for position, row in enumerate(chain(sample, rows), 1):
        id, place = row.label or f"{origin.prefix}{position}", f"{origin.name}, {row.unit} {row.number}"
        try:
            if row.problem is not None:
                raise InputError(row.problem)
            id_key = _id_column(row.values, options)
            own_id = "" if id_key is None else _identifier(_value(row.values, id_key))
            id, text_key = own_id or id, _find(row.values, text_columns)
            if text_key is None and options.text_column is None:
                text_key = _chat_column(row.values)
            if text_key is None:
                wanted = " or ".join(map(repr, text_columns))
                raise InputError(f"it has no {wanted}. Add one, or remove the {row.unit}.")
            fields = {key: value for key, value in row.values.items() if key not in (id_key, text_key)}
            blank = origin.passage(id, fields=fields, named=bool(own_id))
            passage = _with_text(blank, text_key, _value(row.values, text_key), options.sentence_per_line)
            yield _with_context(passage, row.values, options.context_column)
        except InputError as error:
            yield Unreadable(id, origin.corpus, f"{place}: {error}")
    if failure:
        raise failure


def given_text(id: str, value: object, *, lines: bool = False, named: bool = True) -> Passage | Unreadable:
    """A string, a list of sentences or a chat that is in memory."""
    try:
        text = to_json_value(value) if hasattr(value, "__len__") else value
        return _with_text(Passage(id, CORPUS, "", named=named), "text", text, lines)
    except InputError as error:
        return Unreadable(id, CORPUS, f"{id} ({type(value).__name__}): {error}")


def is_one_text(texts: object) -> bool:
    return isinstance(texts, str) or is_chat(texts)


def read_given(texts: Any, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Texts in memory. A mapping's keys and a frame's index are ids; other texts are numbered from 1."""
    is_arrow = hasattr(texts, "__arrow_c_stream__")
    if isinstance(texts, bytes) or not (isinstance(texts, Iterable) or is_arrow):
        raise UsageError(
            f"texts is {type(texts).__name__}. Give strings, records or a frame, or a path without `texts=`."
        )
    if isinstance(texts, Mapping) and all(isinstance(texts.get(key), list) for key in ("id", "text")):
        texts = [dict(zip(texts, row, strict=False)) for row in zip(*texts.values(), strict=False)]
    if is_one_text(texts) or _is_record(texts):
        texts = [texts]
    if isinstance(texts, Mapping):
        found = _read_items(((str(id), value) for id, value in texts.items()), options, named=True)
        return (replace(text, id=str(id)) for id, text in zip(texts, found, strict=True))
    if hasattr(texts, "iloc"):
        ids = [":".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in texts.index]
        # An unnamed integer index holds positions, which another frame will have too.
        named = texts.index.name is not None or texts.index.dtype.kind not in "iu"
        cells = texts.astype(object).where(texts.notna(), None)
        values = cells.to_dict("records") if texts.ndim > 1 else cells
        return _read_items(zip(ids, values, strict=True), options, named)
    if is_arrow:
        import pyarrow  # type: ignore[import-untyped, unused-ignore]

        texts = pyarrow.chunked_array(texts).to_pylist()
    return _read_items(((str(number), value) for number, value in enumerate(texts, 1)), options, named=False)


def _is_record(value: object) -> bool:
    """Whether it is one record, and not a mapping of ids to texts."""
    if not isinstance(value, dict):
        return False
    has_id_and_text = "id" in value and not value.keys().isdisjoint(("text", "sentences", "messages"))
    return has_id_and_text or (is_turn(value) and "content" in value) or bool(replies(value.get("choices")))


def _record(value: Mapping[object, object]) -> dict[str, object]:
    record = {str(key): to_json_value(item) for key, item in value.items()}
    return {"messages": [record]} if record.keys() == {"role", "content"} else record


def _read_items(
    items: Iterable[tuple[str, Any]], options: ReadOptions, named: bool
) -> Iterator[Passage | Unreadable]:
    for are_records, group in groupby(enumerate(items, 1), lambda item: isinstance(item[1][1], Mapping)):
        if not are_records:
            lines = options.sentence_per_line
            yield from (given_text(id, value, lines=lines, named=named) for _, (id, value) in group)
            continue
        rows = (Row("record", number, _record(value), label=id) for number, (id, value) in group)
        try:
            for text in to_passages(rows, Origin("texts", "", CORPUS), options):
                yield replace(text, named=True) if named and isinstance(text, Passage) else text
        except InputError as error:
            raise InputError(f"texts: {error}") from None


def _with_text(blank: Passage, key: str, value: object, lines: bool) -> Passage:
    """Fills in the text, the sentences or the chat that the field `key` holds."""
    value = parse_cell(value)
    if isinstance(value, str) and fold(key) == "sentences" and len(_lines(value)) > 1:
        value = list(_lines(value))
    if isinstance(value, str) and _CHAT_START.match(value):
        raise InputError("its chat is cut short or misquoted. Save the table again, or as JSON lines.")
    if turns := [Reply(value)] if isinstance(value, str) else replies(value):
        answers = [answer for turn in turns for answer in strip_template(*turn)]
        if len(answers) != 1 or not (sentences := split_sentences(answers[0].text)):
            prose = read_answers(answers)
            # Line numbers help only in a text that was given on its own and is unchanged.
            is_whole = [answer.text for answer in answers] == [value]
            source_map = replace(prose.source_map, is_field=blank.source_map.is_field or not is_whole)
            passage = replace(blank, **prose._replace(source_map=source_map)._asdict())
            return split_lines(passage) if lines else passage
        value, blank = sentences, replace(blank, contexts=context_of(answers[0].question))
    if is_chat(value):
        raise InputError(f"its {key!r} has no text by the assistant. Name another field with --text-column.")
    if value is None:
        raise InputError(f"its {key!r} is null. Give it a text, or remove the record.")
    if not isinstance(value, list) or not all(isinstance(sentence, str) for sentence in value):
        raise InputError(
            f"its {key!r} is not text. Give a string, or a list with a string for each sentence."
        )
    check_document(len(content := "\n".join(value)))
    return replace(blank, content=content, sentences=tuple(value), source_map=SourceMap())


def _with_context(passage: Passage, record: dict[str, object], column: str | None) -> Passage:
    """The field's question, if it has one, in place of any that the first answer had."""
    if column is None or (key := _find(record, (column,))) is None:
        return passage
    value = parse_cell(_value(record, key))
    if isinstance(value, list) and is_chat(value):
        value = last_question(value)
    elif isinstance(value, list) and all(isinstance(sentence, str) for sentence in value):
        value = " ".join(value)
    elif isinstance(value, list | dict):
        raise InputError(f"its {key!r} is not text. Give --context-column a field with a string or a chat.")
    question = context_of("" if value is None else str(value))
    later = (context for context in passage.contexts if context[0] or not question)
    return replace(passage, contexts=(*question, *later))


def split_lines(passage: Passage) -> Passage:
    """The passage with each line as a given sentence."""
    sentences, lines = _lines(passage.content), OffsetMap()
    offsets, starts, end = [0], [], 0
    for sentence in sentences:
        starts.append(passage.content.index(sentence, end))
        end = starts[-1] + len(sentence)
        lines.add(offsets[-1], len(sentence), starts[-1], end)
        offsets.append(offsets[-1] + len(sentence) + 1)
    return replace(
        passage,
        content="\n".join(sentences),
        sentences=sentences,
        sections=(),
        items=(),
        headings=tuple(h._replace(offset=offsets[bisect_left(starts, h.offset)]) for h in passage.headings),
        contexts=tuple((offsets[bisect_left(starts, offset)], text) for offset, text in passage.contexts),
        source_map=replace(passage.source_map, maps=(lines, *passage.source_map.maps)),
    )


def _lines(content: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in _LINE_END.split(content) if line.strip())


def fold(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def printable(name: str) -> str:
    """Without the lone surrogates that JSON escapes and file names can hold, and no output can."""
    return name.encode("utf-8", "backslashreplace").decode()


def to_json_value(value: object) -> object:
    """A cell of a spreadsheet, a Parquet file or a frame, as a value that JSON can hold."""
    if isinstance(value, Decimal):
        value = int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return to_json_value(value.tolist())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def _sample(rows: Iterator[Row], wanted: tuple[str, ...]) -> tuple[list[Row], InputError | None]:
    """The first rows, up to one with a wanted column. An error is returned, to keep the rows before it."""
    sample = []
    try:
        for row in islice(rows, _SAMPLE_ROWS):
            sample.append(row)
            if _find(row.values, wanted) or (wanted is TEXT_NAMES and _chat_column(row.values)):
                break
    except InputError as error:
        return sample, error
    return sample, None


def _find(values: dict[str, object], names: Iterable[str]) -> str | None:
    """The key, or the path, of the first name that has a value, or else of the first that is there at all."""
    folded = {fold(key): key for key in reversed(values)}
    keys = [name if _value(values, name) is not _MISSING else folded.get(fold(name)) for name in names]
    found = [key for key in keys if key is not None]
    return min(found, key=lambda key: _value(values, key) in (None, "", []), default=None)


def _value(values: dict[str, object], name: str) -> object:
    """A column's value, or a nested one such as `choices.0.text`, `choices[0].text` or `/choices/0/text`."""
    if name in values:
        return values[name]
    value: object = values
    for step in _PATH_STEP.findall(name) or [name]:
        if isinstance(value, list) and _LIST_INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step, _MISSING) if isinstance(value, dict) else _MISSING
    return value


def _id_column(record: dict[str, object], options: ReadOptions) -> str | None:
    if options.id_column is not None:
        return _find(record, (options.id_column,))
    # Gemini's batches say `key`, which is too common a name to be taken elsewhere.
    return _find(record, (*_ID_NAMES, "key") if replies(record.get("response")) else _ID_NAMES)


def _chat_column(record: dict[str, object]) -> str | None:
    """The one column in which an assistant speaks, unless a reply has a column of its own."""
    record = {key: parse_cell(value) for key, value in record.items()}
    keys = [key for key, value in record.items() if replies(value)]
    if any(fold(key) in _REPLY_NAMES and isinstance(value, str) for key, value in record.items()):
        return None
    return "messages" if "messages" in keys else keys[0] if len(keys) == 1 else None


def _field_paths(records: list[dict[str, object]]) -> list[str]:
    """The columns, and after them the nested fields that hold strings."""

    def nested(path: str, value: object) -> Iterator[str]:
        if isinstance(value, dict | list):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
                yield from nested(f"{path}.{step}", item)
        elif isinstance(value, str):
            yield path

    items = [item for record in records for item in record.items()]
    paths = [path for item in items for path in nested(*item)]
    return list(dict.fromkeys([*dict(items), *paths]))


def _format_names(columns: list[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:20]) + (", ..." if len(columns) > 20 else "")


def _require(column: str, records: list[dict[str, object]], flag: str) -> None:
    if all(_find(record, (column,)) is None for record in records):
        raise InputError(
            f"it has no column {column!r}. Give {flag} one of: {_format_names(_field_paths(records))}."
        )


def _text_columns(records: list[dict[str, object]], options: ReadOptions) -> tuple[str, ...]:
    if options.text_column is not None:
        _require(options.text_column, records, "--text-column")
        return (options.text_column,)
    if options.context_column is not None:
        asked = fold(options.context_column)
        records = [{key: value for key, value in record.items() if fold(key) != asked} for record in records]
    if any(_find(record, TEXT_NAMES) for record in records):
        return TEXT_NAMES
    if chat := next(filter(None, map(_chat_column, records)), None):
        return (chat,)
    words: dict[str, list[int]] = {}
    for record in records:
        for key, value in record.items():
            parts = value if isinstance(value, list) else [value]
            if count := sum(len(part.split(maxsplit=1000)) for part in parts if isinstance(part, str)):
                words.setdefault(key, []).append(count)
    means = {key: sum(counts) / len(counts) for key, counts in words.items()}
    # A title beside an article does not count as prose; a summary or a second version does.
    least = max(_PROSE_WORDS, max(means.values(), default=0) / 20)
    prose = [key for key, mean in means.items() if mean >= least]
    prose = prose or [key for key, mean in means.items() if mean >= _PHRASE_WORDS]
    if len(prose) == 1:
        return (prose[0],)
    cause = "several columns hold prose" if prose else "no column is named 'text' or clearly holds prose"
    raise InputError(f"{cause}. Give --text-column one of: {_format_names(prose or _field_paths(records))}.")


def _identifier(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list | dict):
        raise InputError("its id is a list or an object. Give a string or a number, or use --id-column.")
    return "" if value is None else printable(str(value).strip())
