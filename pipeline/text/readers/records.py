"""From rows to texts: which column is the text, and which the id."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice

from ...errors import InputError
from . import limits
from .model import Passage, ReadOptions, Row, Unreadable
from .places import NOWHERE

TEXT_NAMES = ("sentences", "text")
_ID_NAMES = ("id", "docid", "documentid", "textid", "essayid", "articleid", "uid", "uuid")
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

    def passage(
        self, id: str | None, position: str, content: str, sentences: tuple[str, ...] | None
    ) -> Passage:
        """One of the file's many documents, which goes by `position` if it has no id."""
        named = bool(id or self.path)
        return Passage(
            id or position, self.corpus, content, sentences, path=self.path, named=named, trace=NOWHERE
        )


def texts_of(rows: Iterable[Row], origin: Origin, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Raises InputError if the file as a whole has no usable column."""
    rows = iter(rows)
    sample, failure = _sample(rows, TEXT_NAMES if options.text_column is None else (options.text_column,))
    records = [row.values for row in sample if row.problem is None]
    text_columns = _text_columns(records, options) if records else TEXT_NAMES
    if records and options.id_column is not None:
        _require(options.id_column, records, "--id-column")
    for position, row in enumerate(chain(sample, rows), 1):
        identifier, numbered = "", f"{origin.prefix}{position}"
        try:
            if row.problem is not None:
                raise InputError(row.problem)
            id_key = _find(row.values, _ID_NAMES if options.id_column is None else (options.id_column,))
            if id_key is not None:
                identifier = _identifier(row.values[id_key])
            text_key = _find(row.values, text_columns)
            if text_key is None:
                wanted = " or ".join(map(repr, text_columns))
                raise InputError(f"it has no {wanted}. Add one, or remove the {row.unit}.")
            content, sentences = _content(text_key, row.values[text_key], options)
        except InputError as error:
            yield Unreadable(
                identifier or numbered, origin.corpus, f"{origin.name}, {row.unit} {row.number}: {error}"
            )
        else:
            fields = {key: value for key, value in row.values.items() if key not in (id_key, text_key)}
            yield replace(origin.passage(identifier, numbered, content, sentences), fields=fields)
    if failure:
        raise failure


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
            if _find(row.values, wanted):
                break
    except InputError as error:
        return sample, error
    return sample, None


def _find(values: dict[str, object], names: Iterable[str]) -> str | None:
    """The key of the first name that has a value, or else of the first that is there at all."""
    folded = {fold(key): key for key in reversed(values)}
    keys = [name if name in values else folded[fold(name)] for name in names if fold(name) in folded]
    return next((key for key in keys if values[key] not in (None, "", [])), keys[0] if keys else None)


def _columns(records: list[dict[str, object]]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:20]) + (", ..." if len(columns) > 20 else "")


def _require(column: str, records: list[dict[str, object]], flag: str) -> None:
    if all(_find(record, (column,)) is None for record in records):
        raise InputError(f"it has no column {column!r}. Give {flag} one of: {_listed(_columns(records))}.")


def _text_columns(records: list[dict[str, object]], options: ReadOptions) -> tuple[str, ...]:
    if options.text_column is not None:
        _require(options.text_column, records, "--text-column")
        return (options.text_column,)
    if any(_find(record, TEXT_NAMES) for record in records):
        return TEXT_NAMES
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
    raise InputError(f"{cause}. Give --text-column one of: {_listed(prose or _columns(records))}.")


def _identifier(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list | dict):
        raise InputError("its id is a list or an object. Give a string or a number, or use --id-column.")
    return "" if value is None else printable(str(value).strip())


def _content(key: str, value: object, options: ReadOptions) -> tuple[str, tuple[str, ...] | None]:
    if isinstance(value, str) and fold(key) == "sentences":
        value = _sentences_in_cell(value)
    if isinstance(value, str):
        limits.check_document(len(value))
        if not options.sentence_per_line:
            return value, None
        value = list(given_lines(value))
    if value is None:
        raise InputError(f"its {key!r} is null. Give it a text, or remove the record.")
    if not isinstance(value, list) or not all(isinstance(sentence, str) for sentence in value):
        raise InputError(
            f"its {key!r} is not text. Give a string, or a list with a string for each sentence."
        )
    content = "\n".join(value)
    limits.check_document(len(content))
    return content, tuple(value)


def _sentences_in_cell(cell: str) -> object:
    """A table has no lists, so its sentences come as JSON or as lines; one line is ordinary text."""
    if cell.startswith('["'):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            pass
    lines = given_lines(cell)
    return list(lines) if len(lines) > 1 else cell
