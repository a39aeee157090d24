"""From rows to texts: which column is the text, and which the id."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice

from ..errors import InputError
from . import generated, limits
from .chats import check_whole, from_cell, is_chat, replies
from .model import File, Passage, ReadOptions, Row, Unreadable
from .places import NOWHERE, OffsetMap

TEXT_NAMES = ("sentences", "text")
# A batch's results come back in any order, under the caller's `custom_id` and perhaps an `id` of the service's.
_ID_NAMES = (
    "customid",
    "id",
    "docid",
    "documentid",
    "textid",
    "essayid",
    "articleid",
    "uid",
    "uuid",
    "recordid",
)
_REPLY_NAMES = ("response", "output", "completion", "answer", "generation", "reply")
_STEP = re.compile(r"[^.\[\]/]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MISSING = object()
_SAMPLE_ROWS = 20
_PROSE_WORDS = 6
_PHRASE_WORDS = 3
_LINE_END = re.compile(r"[\r\n\x85\u2028\u2029]")


@dataclass(frozen=True)
class Origin:
    """A file as the user knows it. `prefix` keeps apart the row numbers of files that share a corpus."""

    name: str
    id: str
    corpus: str
    prefix: str = ""
    path: str | None = None
    file: File | None = None

    def passage(
        self, id: str | None, position: str, content: str, sentences: tuple[str, ...] | None
    ) -> Passage:
        """One of the file's many documents, which goes by `position` if it has no id."""
        passage = Passage(id or position, self.corpus, content, sentences, named=bool(id), trace=NOWHERE)
        return replace(passage, path=self.path, file=self.file)


def texts_of(rows: Iterable[Row], origin: Origin, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Raises InputError if the file as a whole has no usable column."""
    rows = iter(rows)
    sample, failure = _sample(rows, TEXT_NAMES if options.text_column is None else (options.text_column,))
    records = [row.values for row in sample if row.problem is None]
    text_columns = _text_columns(records, options) if records else TEXT_NAMES
    if records and options.id_column is not None:
        _require(options.id_column, records, "--id-column")
    for position, row in enumerate(chain(sample, rows), 1):
        identifier, numbered = "", row.label or f"{origin.prefix}{position}"
        try:
            if row.problem is not None:
                raise InputError(row.problem)
            id_key = _id_column(row.values, options)
            if id_key is not None:
                identifier = _identifier(_value(row.values, id_key))
            text_key = _find(row.values, text_columns)
            if text_key is None and options.text_column is None:
                text_key = _chat_column(row.values)
            if text_key is None:
                wanted = " or ".join(map(repr, text_columns))
                raise InputError(f"it has no {wanted}. Add one, or remove the {row.unit}.")
            fields = {key: value for key, value in row.values.items() if key not in (id_key, text_key)}
            blank = replace(origin.passage(identifier, numbered, "", None), fields=fields)
            place = f"{origin.name}, {row.unit} {row.number}"
            passage = filled(blank, text_key, _value(row.values, text_key), options.sentence_per_line, place)
        except InputError as error:
            reason = f"{origin.name}, {row.unit} {row.number}: {error}"
            yield Unreadable(identifier or numbered, origin.corpus, reason)
        else:
            yield passage
    if failure:
        raise failure


def filled(blank: Passage, key: str, value: object, lines: bool, name: str) -> Passage:
    """With the text, the sentences or the chat that the field `key` holds. A text and a turn are read alike."""
    value = from_cell(value)
    if isinstance(value, str) and fold(key) == "sentences" and len(given_lines(value)) > 1:
        value = list(given_lines(value))
    if isinstance(value, str):
        check_whole(value)
    if turns := [value] if isinstance(value, str) else replies(value):
        said = [answer for turn in turns for answer in generated.answers(turn)]
        if len(said) != 1 or not (sentences := generated.marked_sentences(said[0])):
            prose = generated.prose_of(said, name)
            # Only a text that was given alone, and is still as it was, has lines that the user can find.
            trace = replace(prose.trace, is_field=blank.trace is not None or said != [value])
            passage = replace(blank, **prose._replace(trace=trace)._asdict())
            return by_line(passage) if lines else passage
        value = sentences
    if is_chat(value):
        raise InputError(f"its {key!r} has no text by the assistant. Name another field with --text-column.")
    if value is None:
        raise InputError(f"its {key!r} is null. Give it a text, or remove the record.")
    if not isinstance(value, list) or not all(isinstance(sentence, str) for sentence in value):
        raise InputError(
            f"its {key!r} is not text. Give a string, or a list with a string for each sentence."
        )
    limits.check_document(len(content := "\n".join(value)))
    return replace(blank, content=content, sentences=tuple(value))


def by_line(passage: Passage) -> Passage:
    """With each line as a given sentence."""
    sentences, lines = given_lines(passage.content), OffsetMap()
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
        headings=tuple(h._replace(offset=offsets[bisect_left(starts, h.offset)]) for h in passage.headings),
        trace=replace(passage.way_back, maps=(lines, *passage.way_back.maps)),
    )


def given_lines(content: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in _LINE_END.split(content) if line.strip())


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def printable(name: str) -> str:
    """Without the lone surrogates that JSON escapes and file names can hold, and no output can."""
    return name.encode("utf-8", "backslashreplace").decode()


def _sample(rows: Iterator[Row], wanted: tuple[str, ...]) -> tuple[list[Row], InputError | None]:
    """The first rows, up to one with a wanted column. A fault waits, so that the rows before it are not lost."""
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
    return next(
        (key for key in found if _value(values, key) not in (None, "", [])), found[0] if found else None
    )


def _value(values: dict[str, object], name: str) -> object:
    """Of a column, or of a nested field such as `choices.0.text`, `choices[0].text` or `/choices/0/text`."""
    if name in values:
        return values[name]
    value: object = values
    for step in _STEP.findall(name) or [name]:
        if isinstance(value, list) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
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
    record = {key: from_cell(value) for key, value in record.items()}
    keys = [key for key, value in record.items() if replies(value)]
    if any(fold(key) in _REPLY_NAMES and isinstance(value, str) for key, value in record.items()):
        return None
    return "messages" if "messages" in keys else keys[0] if len(keys) == 1 else None


def _paths(records: list[dict[str, object]]) -> list[str]:
    """The columns, and after them the nested fields that hold strings."""

    def nested(path: str, value: object) -> Iterator[str]:
        if isinstance(value, dict | list):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
                yield from nested(f"{path}.{step}", item)
        elif isinstance(value, str):
            yield path

    items = [item for record in records for item in record.items()]
    return list(
        dict.fromkeys([*(key for key, _ in items), *(path for item in items for path in nested(*item))])
    )


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:20]) + (", ..." if len(columns) > 20 else "")


def _require(column: str, records: list[dict[str, object]], flag: str) -> None:
    if all(_find(record, (column,)) is None for record in records):
        raise InputError(f"it has no column {column!r}. Give {flag} one of: {_listed(_paths(records))}.")


def _text_columns(records: list[dict[str, object]], options: ReadOptions) -> tuple[str, ...]:
    if options.text_column is not None:
        _require(options.text_column, records, "--text-column")
        return (options.text_column,)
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
    # A title beside an article is no rival; a summary or a second version is.
    least = max(_PROSE_WORDS, max(means.values(), default=0) / 20)
    prose = [key for key, mean in means.items() if mean >= least]
    prose = prose or [key for key, mean in means.items() if mean >= _PHRASE_WORDS]
    if len(prose) == 1:
        return (prose[0],)
    cause = "several columns hold prose" if prose else "no column is named 'text' or clearly holds prose"
    raise InputError(f"{cause}. Give --text-column one of: {_listed(prose or _paths(records))}.")


def _identifier(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list | dict):
        raise InputError("its id is a list or an object. Give a string or a number, or use --id-column.")
    return "" if value is None else printable(str(value).strip())
