"""JSON and JSON lines."""

import json
import math
from collections.abc import Iterable, Iterator

from ..errors import InputError
from .chats import is_chat, replies
from .passage import ReadOptions, Row
from .streams import MAX_LINE_CHARACTERS, MAX_NESTING, InputFile, check_limit

MAX_CHARACTERS = 64_000_000
_TOO_DEEP = f"it is nested more than {MAX_NESTING} deep. Flatten the record."


def read_json_lines(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    # A .jsonl file is sometimes one JSON value spread over many lines.
    first = source.opening.lstrip().partition("\n")[0].strip()
    if first in ("[", "{") or first.startswith("[{"):
        return read_json(source, options)
    return _lines(source.lines())


def read_json(source: InputFile, options: ReadOptions) -> Iterator[Row]:
    """A list of records, one record, or an object that wraps one list of records."""
    if _opens_with_a_record(source.opening) and len(source.opening.strip().splitlines()) > 1:
        yield from _lines(source.lines())
        return
    content = source.text(MAX_CHARACTERS)
    fix = "Save it as JSON lines (.jsonl), which may be of any size."
    check_limit(len(content), MAX_CHARACTERS, "characters", fix)
    if not content.strip():
        return
    try:
        records = _records(_parse(content))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and _opens_with_a_record(content):
            yield from _lines(content.split("\n"))
            return
        raise InputError(
            f"it is not valid JSON ({error.msg}: line {error.lineno}, column {error.colno}). Mend it there."
        ) from error
    for number, record in enumerate(records, 1):
        yield _row("record", number, record)


def _opens_with_a_record(opening: str) -> bool:
    """Whether the first line is a whole object."""
    first = opening.lstrip().partition("\n")[0].strip()
    return first.startswith("{") and first.endswith("}") and first[1:].lstrip().startswith('"')


def _lines(lines: Iterable[str | None]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line is None:
            problem = f"it has more than {MAX_LINE_CHARACTERS:,} characters. Split the document."
            yield Row("line", number, problem=problem)
        # Files joined by `cat` keep their byte-order marks.
        elif line := line.strip().strip("\ufeff\x1a"):
            try:
                yield _row("line", number, _parse(line))
            except json.JSONDecodeError as error:
                problem = f"it is not valid JSON ({error.msg}: column {error.colno}). Give one object a line."
                yield Row("line", number, problem=problem)
            except InputError as error:
                yield Row("line", number, problem=str(error))


def _finite(number: str) -> float | None:
    value = float(number)
    return value if math.isfinite(value) else None


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False)


def _parse(content: str) -> object:
    try:
        value = _DECODER.decode(content)
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise InputError("it holds a number with thousands of digits. Put the number in quotes.") from error
    if content.count("[") + content.count("{") > MAX_NESTING and _is_deeper(value, MAX_NESTING):
        raise InputError(_TOO_DEEP)
    return value


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_is_deeper(child, depth - 1) for child in children)


def _records(value: object) -> list[object]:
    if is_chat(value):
        return [value]
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and not value.keys() & {"text", "sentences"}:
        lists = [item for item in value.values() if isinstance(item, list) and item]
        is_one = replies(value) or any(map(is_chat, lists))
        if len(lists) == 1 and not is_one and all(isinstance(record, dict) for record in lists[0]):
            return lists[0]
    return [value]


def _row(unit: str, number: int, value: object) -> Row:
    if isinstance(value, str):
        return Row(unit, number, {"text": value})
    if is_chat(value):
        return Row(unit, number, {"messages": value})
    if isinstance(value, dict):
        return Row(unit, number, value)
    return Row(unit, number, problem='it is not a JSON object. Write it as {"id": "a", "text": "..."}.')
