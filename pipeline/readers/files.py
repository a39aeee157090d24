"""From the paths that a user gives to a stream of texts."""

import io
import logging
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from xxhash import xxh3_128_intdigest

from ..errors import InputError
from . import formats, limits
from .conll import read_conll
from .model import File, Passage, ReadOptions, Row, Unreadable
from .records import Origin, by_line, printable, texts_of
from .source import InputFile

log = logging.getLogger("coherence")

# No path stands for standard input.
_Input = tuple[Path | None, Origin]
_Skip = Callable[[Path], bool]
_DEFAULTS = ReadOptions()
# How our own results begin. Early reports name no generator.
_REPORT = re.compile(
    rb'<meta name="generator" content="coherence"'
    rb'|<title>Coherence report</title>.*<script type="application/json" id="data">',
    re.DOTALL,
)
_ROWS = re.compile(
    rb"id(?:,| +)status(?:,| +)score(?:,| +)sentences(?:,| +)entity_edges|id,index,text,start,end,strength,weak,"
    rb'|\{"id": "[^\n]*?", (?:"status": "\w+", "score": [^,]+, "sentences": \w+, "entity_edges": '
    rb'|"index": \d+, "text": "[^\n]*?", "start": \d+, "end": \d+, "strength": )'
    rb'|\{\s*"\$schema": "[^"]*sarif.*"name": "coherence"',
    re.DOTALL,
)
_RESULT_HEAD = 32_768


def read_texts(
    paths: Sequence[str | Path], options: ReadOptions = _DEFAULTS
) -> Iterator[Passage | Unreadable]:
    """Every document under `paths`, in order; "-" is standard input.

    A missing path, or a folder with nothing to read, raises InputError at once. Any later fault
    is an `Unreadable` in the stream.
    """
    inputs = [found for path in paths for found in _inputs(path, options.skip)]
    return _read(*inputs[0], options) if len(inputs) == 1 else _kept_apart(inputs, options)


def files_in(folder: Path) -> list[Path]:
    """The files that would be read."""
    return _walk(folder, lambda _: False)[0]


def read_records(path: Path) -> Iterator[dict[str, object]]:
    """The rows of one table or JSON file as they stand. The first bad row raises InputError."""
    place = str(path)
    try:
        with _opened(None if place == "-" else Path(path), place) as (kind, source):
            if kind not in formats.RECORD_KINDS:
                raise InputError("it holds no records. Give JSON lines, JSON, CSV, TSV, .xlsx or Parquet.")
            for row in formats.read_rows(kind, source, _DEFAULTS):
                if row.problem is not None:
                    place = f"{path}, {row.unit} {row.number}"
                    raise InputError(row.problem)
                yield row.values
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _kept_apart(inputs: list[_Input], options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Qualifies by its file's path an id that two files share. A repeat within one file stays a repeat."""
    spellings: dict[str | None, str] = {}
    labels = [
        spellings.setdefault(
            os.path.realpath(path) if path else None, _name(path.as_posix()) if path else "stdin"
        )
        for path, _ in inputs
    ]
    origins = [origin for _, origin in inputs]
    while clashing := _clashing(origins, labels):
        for i in clashing:
            origins[i] = replace(origins[i], id=labels[i], prefix=origins[i].prefix and f"{labels[i]}:")
    # Records' ids are known only as they are read, so the first to use one keeps it.
    owners: dict[int, str] = {}
    for (path, _), origin, label in zip(inputs, origins, labels, strict=True):
        for text in _read(path, origin, options):
            is_free = owners.setdefault(xxh3_128_intdigest(printable(text.id).encode()), label) == label
            yield text if is_free else replace(text, id=f"{label}:{text.id}")


def _clashing(origins: list[Origin], labels: list[str]) -> list[int]:
    files = defaultdict(set)
    for origin, label in zip(origins, labels, strict=True):
        files[origin.id].add(label)
    return [i for i, origin in enumerate(origins) if len(files[origin.id]) > 1 and origin.id != labels[i]]


def _inputs(given: str | Path, skip: _Skip | None) -> list[_Input]:
    if str(given) == "-":
        return [(None, Origin("standard input", "stdin", "stdin"))]
    path = Path(given)
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(f"{printable(str(given))} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(f"{printable(str(given)[:200])}: {_cannot_open(error)}") from error
    root = path.resolve()
    if not path.is_dir():
        stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
        alone = File(root, root) if path.is_file() else None
        return [(path, Origin(printable(str(path)), _name(path.name), _name(stem), "", str(given), alone))]
    corpus = _name(Path(os.path.abspath(path)).name or "root")  # noqa: PTH100 - a link keeps its own name
    inputs: list[_Input] = []
    for file in _readable_files(path, skip or (lambda _: False)):
        below = _name(file.relative_to(path).as_posix())
        place = File(root / file.relative_to(path), root)
        inputs.append((file, Origin(printable(str(file)), below, corpus, f"{below}:", str(file), place)))
    return inputs


def _name(name: str) -> str:
    # macOS stores accents apart from their letters; an id must not depend on that.
    return unicodedata.normalize("NFC", printable(name))


def _walk(folder: Path, skip: _Skip) -> tuple[list[Path], list[Path]]:
    """The files of known kinds, and the others."""
    known: list[Path] = []
    unknown: list[Path] = []
    seen = set()

    def keep_for_report(error: OSError) -> None:
        known.append(Path(error.filename))

    for parent, folders, names in os.walk(folder, onerror=keep_for_report, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [name for name in folders if not skip(Path(parent, name))]
        for path in (Path(parent, name) for name in names if not name.startswith((".", "~$"))):
            # Opening a pipe or a device could wait for ever.
            is_special = path.exists() and not path.is_file()
            kind = None if is_special else formats.kind_by_name(path)
            if not skip(path) and not (kind and _is_result(path, kind)):
                (known if kind else unknown).append(path)
    return known, unknown


def _readable_files(folder: Path, skip: _Skip) -> list[Path]:
    known, unknown = _walk(folder, skip)
    examples = ", ".join(printable(path.name) for path in sorted(unknown)[:3])
    if not known:
        cause = f"only files of unknown kinds ({examples})" if unknown else "no files"
        raise InputError(
            f"The folder {printable(str(folder))} holds {cause}. "
            "Give a folder of documents (.txt, .md, .docx, .pdf, .jsonl and so on), or name each file."
        )
    if unknown:
        log.warning(
            "Passed over %d file(s) of unknown kinds in %s, such as %s. Name a file to have it read.",
            len(unknown),
            printable(str(folder)),
            examples,
        )
    return sorted(known, key=lambda path: [_name(part) for part in path.parts])


def _is_result(path: Path, kind: str) -> bool:
    try:
        with path.open("rb") as stream:
            head = stream.read(_RESULT_HEAD)
    except OSError:
        return False
    return bool(_REPORT.search(head) if kind == "html" else _ROWS.match(head))


def _cannot_open(error: OSError) -> str:
    return f"it cannot be read ({error.strerror or error}). Check the path and its permissions."


@contextmanager
def _opened(path: Path | None, name: str) -> Iterator[tuple[str, InputFile]]:
    try:
        if path is None:
            # Notebooks and IDEs replace standard input with a stream of text.
            stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
            source = InputFile(name, stream)
            yield formats.kind_of(None, source), source
        else:
            with path.open("rb") as stream:
                source = InputFile(name, stream)
                yield formats.kind_of(path, source), source
    except OSError as error:
        raise InputError(_cannot_open(error)) from error


def _read(path: Path | None, origin: Origin, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    try:
        with _opened(path, origin.name) as (kind, source):
            is_empty = True
            for text in _texts(kind, source, origin, options):
                is_empty = False
                yield text
            if is_empty:
                raise InputError("it holds no documents. Check that it is the right file.")
    except InputError as error:
        yield Unreadable(origin.id, origin.corpus, f"{origin.name}: {error}")


def _texts(
    kind: str, source: InputFile, origin: Origin, options: ReadOptions
) -> Iterator[Passage | Unreadable]:
    if options.document_per_line and kind not in formats.RECORD_KINDS:
        if (named := formats.kind_by_name(Path(origin.id))) not in (None, "text"):
            raise InputError(f"--document-per-line is for plain text, and this is {named}. Leave that out.")
        lines = enumerate(source.whole_lines(), 1)
        rows = (Row("line", number, {"text": line.strip()}) for number, line in lines)
        yield from texts_of(rows, origin, replace(options, text_column=None, id_column=None))
    elif kind in formats.RECORD_KINDS:
        yield from texts_of(formats.read_rows(kind, source, options), origin, options)
    elif kind == "conll":
        yield from read_conll(source, origin)
    else:
        prose = formats.read_document(kind, source)
        limits.check_document(len(prose.content))
        passage = Passage(origin.id, origin.corpus, path=origin.path, file=origin.file, **prose._asdict())
        passage = replace(passage, named=origin.file is not None)
        yield by_line(passage) if options.sentence_per_line else passage
