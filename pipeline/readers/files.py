"""From paths to passages: walk folders, detect each file's format and call its reader."""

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
from pathlib import Path, PurePath

from xxhash import xxh3_128_intdigest

from ..errors import InputError
from .conll import read_conll
from .json import read_json, read_json_lines
from .passage import File, Passage, Prose, ReadOptions, Row, SourceMap, Unreadable
from .records import Origin, printable, split_lines, to_passages
from .streams import MAX_DOCUMENT_CHARACTERS, InputFile, check_document
from .tables import read_csv, read_excel, read_parquet

log = logging.getLogger("coherence")

_SUFFIXES = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown", ".mdown", ".mkd", ".rmd", ".qmd", ".myst", ".mdoc"], "markdown"),
    **dict.fromkeys([".rst", ".rest"], "rst"),
    **dict.fromkeys([".adoc", ".asciidoc"], "asciidoc"),
    **dict.fromkeys([".tex", ".latex", ".ltx"], "latex"),
    **dict.fromkeys([".docx", ".docm", ".dotx"], "word"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".conllu", ".conll"], "conll"),
    ".json": "json",
    ".parquet": "parquet",
    ".mdx": "mdx",
    ".org": "org",
    ".pdf": "pdf",
}
_RECORD_READERS: dict[str, Callable[[InputFile, ReadOptions], Iterator[Row]]] = {
    "jsonl": read_json_lines,
    "json": read_json,
    "csv": read_csv,
    "excel": read_excel,
    "parquet": read_parquet,
}
RECORD_FORMATS = frozenset(_RECORD_READERS)
_SAVE_AS = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".pages"], ".docx"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], ".xlsx"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "a folder, by unpacking it"),
}
_UNSUPPORTED = {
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
}
_UNSUPPORTED_SIGNATURE = re.compile(
    r"\s*(?:(?P<XML><\?xml|<!DOCTYPE)|(?P<roff>\.TH |[.']\\\")|(?P<Texinfo>\\input texinfo))"
)
_SIGNATURES = {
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
# How our own output files begin. Reports of early releases name no generator.
_OUTPUT_REPORT = re.compile(
    rb'<meta name="generator" content="coherence"'
    rb'|<title>Coherence report</title>.*<script type="application/json" id="data">',
    re.DOTALL,
)
_OUTPUT_ROWS = re.compile(
    rb"id(?:,| +)status(?:,| +)score(?:,| +)sentences(?:,| +)entity_edges|id,index,text,start,end,strength,weak,"
    rb'|\{"id": "[^\n]*?", (?:"status": "\w+", "score": [^,]+, "sentences": \w+, "entity_edges": '
    rb'|"index": \d+, "text": "[^\n]*?", "start": \d+, "end": \d+, "strength": )'
    rb'|\{\s*"\$schema": "[^"]*sarif.*"name": "coherence"',
    re.DOTALL,
)
_OUTPUT_HEAD_BYTES = 32_768
_DEFAULTS = ReadOptions()


def read_texts(
    paths: Sequence[str | Path], options: ReadOptions = _DEFAULTS
) -> Iterator[Passage | Unreadable]:
    """Every document under `paths`, in order; "-" is standard input.

    A missing path, or a folder with nothing to read, raises InputError at once. Any later error
    is an `Unreadable` in the stream.
    """
    origins = [origin for path in paths for origin in _origins(path, options.skip)]
    return _read(origins[0], options) if len(origins) == 1 else _read_many(origins, options)


def files_in(folder: Path) -> list[Path]:
    """The files that would be read."""
    return _walk(folder, None)[0]


def read_records(path: Path) -> Iterator[dict[str, object]]:
    """The raw rows of one table or JSON file. The first bad row raises InputError."""
    place = str(path)
    try:
        with _open(None if place == "-" else place, place) as (format, source):
            if format not in RECORD_FORMATS:
                raise InputError("it holds no records. Give JSON lines, JSON, CSV, TSV, .xlsx or Parquet.")
            for row in _RECORD_READERS[format](source, _DEFAULTS):
                if row.problem is not None:
                    place = f"{path}, {row.unit} {row.number}"
                    raise InputError(row.problem)
                yield row.values
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def format_by_name(path: PurePath) -> str | None:
    suffix = _suffix(path)
    # OntoNotes has .gold_conll, .v4_auto_conll and more.
    return "conll" if suffix.endswith("_conll") else _SUFFIXES.get(suffix)


def detect_format(path: PurePath | None, source: InputFile) -> str:
    """By the suffix; by the content for standard input and for a suffix that says nothing."""
    if source.head.startswith(b"%PDF-"):
        return "pdf"
    if source.head.startswith(b"{\\rtf"):
        raise InputError("RTF is not read. Save it as .docx or as plain text.")
    if path and (format := format_by_name(path)):
        return format
    suffix = _suffix(path) if path else ""
    if target := _SAVE_AS.get(suffix):
        raise InputError(f"{suffix} files are not read. Save it as {target}.")
    format = next((format for format, start in _SIGNATURES.items() if start.match(source.opening)), None)
    unsupported = next((name for name, suffixes in _UNSUPPORTED.items() if suffix in suffixes.split()), None)
    if not unsupported and not format and (found := _UNSUPPORTED_SIGNATURE.match(source.opening)):
        unsupported = found.lastgroup
    if unsupported:
        raise InputError(
            f"it is {unsupported}, which is not read. Convert it to Markdown, with pandoc for example."
        )
    return format or "text"


def read_document(format: str, source: InputFile) -> Prose:
    """The prose of a file that is one document. These readers are imported on first use."""
    match format:
        case "html":
            from .html import read_html

            return read_html(source)
        case "word":
            from .word import read_word

            return read_word(source)
        case "pdf":
            from .pdf import read_pdf

            return read_pdf(source)
    text = source.text(MAX_DOCUMENT_CHARACTERS)
    check_document(len(text))
    match format:
        case "markdown" | "mdx":
            from .markdown import read_markdown

            return read_markdown(text, is_mdx=format == "mdx")
        case "rst":
            from .rst import read_rst

            return read_rst(text.replace("\0", " "))
        case "latex":
            from .latex import read_latex

            return read_latex(text.replace("\0", " "))
        case "asciidoc" | "org":
            from .asciidoc_org import ASCIIDOC, ORG, read_with

            return read_with(ORG if format == "org" else ASCIIDOC, text.replace("\0", " "))
    return Prose(text, SourceMap(text))


def _suffix(path: PurePath) -> str:
    name = path.name.lower().removesuffix(".gz")
    # Sphinx publishes its sources as .rst.txt.
    return PurePath(name.removesuffix(".txt") if name.endswith((".rst.txt", ".md.txt")) else name).suffix


def _origins(given: str | Path, skip: Callable[[Path], bool] | None) -> list[Origin]:
    if str(given) == "-":
        return [Origin("standard input", "stdin", "stdin")]
    path, name = Path(given), printable(str(Path(given)))
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(f"{printable(str(given))} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(f"{printable(str(given)[:200])}: {_cannot_open(error)}") from error
    root = path.resolve()
    if not path.is_dir():
        stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
        stored = File(root, root) if path.is_file() else None
        return [Origin(name, _id_of(path.name), _id_of(stem), "", str(given), stored)]
    known, unknown = _walk(path, skip)
    examples = ", ".join(printable(file.name) for file in sorted(unknown)[:3])
    if not known:
        cause = f"only files of unknown kinds ({examples})" if unknown else "no files"
        raise InputError(
            f"The folder {name} holds {cause}. "
            "Give a folder of documents (.txt, .md, .docx, .pdf, .jsonl and so on), or name each file."
        )
    if unknown:
        message = "Passed over %d file(s) of unknown kinds in %s, such as %s. Name a file to have it read."
        log.warning(message, len(unknown), name, examples)
    corpus = _id_of(Path(os.path.abspath(path)).name or "root")  # noqa: PTH100 - a link keeps its own name
    origins = []
    for file in sorted(known, key=lambda file: [_id_of(part) for part in file.parts]):
        id, stored = _id_of(file.relative_to(path).as_posix()), File(root / file.relative_to(path), root)
        origins.append(Origin(printable(str(file)), id, corpus, f"{id}:", str(file), stored))
    return origins


def _id_of(name: str) -> str:
    # macOS stores accents apart from their letters; an id must not depend on that.
    return unicodedata.normalize("NFC", printable(name))


def _walk(folder: Path, skip: Callable[[Path], bool] | None) -> tuple[list[Path], list[Path]]:
    """The files of known formats, and the others. An unreadable folder is listed, so that it gets an error."""
    known: list[Path] = []
    unknown: list[Path] = []
    seen, skip = set(), skip or (lambda _: False)
    walk = os.walk(folder, onerror=lambda error: known.append(Path(error.filename)), followlinks=True)
    for parent, folders, names in walk:
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        visible = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [name for name in visible if not skip(Path(parent, name))]
        for path in (Path(parent, name) for name in names if not name.startswith((".", "~$"))):
            # Opening a pipe or a device could block for ever.
            format = None if path.exists() and not path.is_file() else format_by_name(path)
            if not skip(path) and not (format and _is_our_output(path, format)):
                (known if format else unknown).append(path)
    return known, unknown


def _is_our_output(path: Path, format: str) -> bool:
    try:
        with path.open("rb") as stream:
            head = stream.read(_OUTPUT_HEAD_BYTES)
    except OSError:
        return False
    return bool(_OUTPUT_REPORT.search(head) if format == "html" else _OUTPUT_ROWS.match(head))


def _cannot_open(error: OSError) -> str:
    return f"it cannot be read ({error.strerror or error}). Check the path and its permissions."


@contextmanager
def _open(path: str | None, name: str) -> Iterator[tuple[str, InputFile]]:
    """The format and the bytes of a file, or of standard input if there is no path."""
    try:
        if path is None:
            # Notebooks and IDEs replace standard input with a text stream.
            stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
            source = InputFile(name, stream)
            yield detect_format(None, source), source
        else:
            with Path(path).open("rb") as stream:
                source = InputFile(name, stream)
                yield detect_format(Path(path), source), source
    except OSError as error:
        raise InputError(_cannot_open(error)) from error


def _read_many(origins: list[Origin], options: ReadOptions) -> Iterator[Passage | Unreadable]:
    """Qualifies an id that two files share with its file's path. A duplicate within one file is left."""
    # A file given twice has one label, however its path is spelled.
    label_of: dict[str | None, str] = {}
    labels = [
        label_of.setdefault(path and os.path.realpath(path), _id_of(Path(path or "stdin").as_posix()))
        for path in (origin.path for origin in origins)
    ]
    while colliding := _colliding(origins, labels):
        for i in colliding:
            origins[i] = replace(origins[i], id=labels[i], prefix=origins[i].prefix and f"{labels[i]}:")
    # Records' ids are known only as they are read, so the first file to use one keeps it.
    owners: dict[int, str] = {}
    for origin, label in zip(origins, labels, strict=True):
        for text in _read(origin, options):
            is_free = owners.setdefault(xxh3_128_intdigest(printable(text.id).encode()), label) == label
            yield text if is_free else replace(text, id=f"{label}:{text.id}")


def _colliding(origins: list[Origin], labels: list[str]) -> list[int]:
    files = defaultdict(set)
    for origin, label in zip(origins, labels, strict=True):
        files[origin.id].add(label)
    return [i for i, origin in enumerate(origins) if len(files[origin.id]) > 1 and origin.id != labels[i]]


def _read(origin: Origin, options: ReadOptions) -> Iterator[Passage | Unreadable]:
    try:
        with _open(origin.path, origin.name) as (format, source):
            passages = _passages(format, source, origin, options)
            if (first := next(passages, None)) is None:
                raise InputError("it holds no documents. Check that it is the right file.")
            yield first
            yield from passages
    except InputError as error:
        yield Unreadable(origin.id, origin.corpus, f"{origin.name}: {error}")


def _passages(
    format: str, source: InputFile, origin: Origin, options: ReadOptions
) -> Iterator[Passage | Unreadable]:
    if format in RECORD_FORMATS:
        yield from to_passages(_RECORD_READERS[format](source, options), origin, options)
    elif options.document_per_line:
        if (named := format_by_name(Path(origin.id))) not in (None, "text"):
            raise InputError(f"--document-per-line is for plain text, and this is {named}. Leave that out.")
        lines = enumerate(source.whole_lines(), 1)
        rows = (Row("line", number, {"text": line.strip()}) for number, line in lines)
        yield from to_passages(
            rows, origin, replace(options, text_column=None, id_column=None, context_column=None)
        )
    elif format == "conll":
        yield from read_conll(source, origin)
    else:
        prose = read_document(format, source)
        passage = Passage(origin.id, origin.corpus, path=origin.path, file=origin.file, **prose._asdict())
        passage = replace(passage, named=origin.file is not None)
        yield split_lines(passage) if options.sentence_per_line else passage
