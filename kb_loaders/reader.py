"""From a path to facts: unpack, detect the format, parse, and count."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path, PurePosixPath

from . import datasets, rdf
from .archives import Member, Unpacker
from .columns import check_neo4j_columns, find_header, given_columns, guess_columns
from .datasets import BULKY_THEME, CARE_ENTITIES, CARE_RELATIONS
from .decoding import TextFile
from .delimiters import Dialect, find_dialect, row_parser, sample_rows, usual_width
from .detect import FORMATS, WHOLE_FILE_FORMATS, detect, refuse_unsupported
from .filters import Filters
from .model import (
    MAX_IN_MEMORY,
    MEGABYTE,
    Alias,
    BadRow,
    Fact,
    LoaderError,
    NotTriples,
    Options,
    Parsed,
    Parser,
    Report,
    Skip,
)
from .tables import Table
from .triples import TripleMapper
from .wordnet import load_wordnet, wordnet_rows

_MAX_EXAMPLES = 5
# A file that is mostly bad is refused once this many rows have been read.
_MIN_SAMPLE = 1000

_Batches = Generator[list[Fact | Alias], None, None]
# Each of CaRe's id tables, by its path.
_IdTables = dict[PurePosixPath, dict[str, str]]


def read(
    path: Path, options: Options, report: Report, advance: Callable[[int], object] = lambda count: None
) -> Iterator[Fact | Alias]:
    """Yield the facts and aliases in a file, in its order, counting the rest in `report`.

    `advance` is called with byte counts that add up to the file's size on disk. LoaderError may come at
    any point, because damage shows only when it is reached: write nothing until the iterator ends.
    """
    if options.kb_format not in (None, *FORMATS):
        raise LoaderError(f"{path}: unknown layout {options.kb_format!r}. Choose from {', '.join(FORMATS)}.")
    if options.columns and options.kb_format not in (None, "triples"):
        raise LoaderError(
            f"{path}: {options.kb_format} has fixed columns. Leave out --columns or --kb-format."
        )
    filters = Filters(options)
    size = path.stat().st_size if path.is_file() else 0
    done = 0
    if not options.columns and options.kb_format in (None, "wordnet") and (wordnet := load_wordnet(path)):
        yield from _RowCounter(str(path), "wordnet", report).finish(wordnet_rows(wordnet, filters))
    elif options.kb_format == "wordnet":
        raise LoaderError(f"{path}: holds no WordNet. Give its XML file or its whole archive.")
    else:
        unpacker = Unpacker(path, report.notes)
        with closing(_read_members(path, unpacker, filters, report)) as batches:
            for batch in batches:
                if step := min(unpacker.file.consumed, size) - done:
                    advance(step)
                    done += step
                yield from batch
    if done < size:
        advance(size - done)


def _read_members(path: Path, unpacker: Unpacker, filters: Filters, report: Report) -> _Batches:
    id_tables = cache(partial(_read_id_tables, path, report))
    has_triples, refusals = False, []
    with closing(unpacker.members()) as members:
        for member in members:
            if member.in_archive and member.path.name in (CARE_ENTITIES, CARE_RELATIONS):
                continue
            try:
                yield from _read_member(member, id_tables, filters, report)
                has_triples = True
            except NotTriples as refusal:
                if not member.in_archive:
                    raise
                refusals.append(str(refusal))
    if not has_triples:
        reason = refusals[0] if refusals else "Check that it is the right download."
        raise LoaderError(f"{path}: the archive holds no file of triples. {reason}")
    report.notes += [f"Passed over {refusal}" for refusal in refusals]


def _read_member(
    member: Member, id_tables: Callable[[bool], _IdTables], filters: Filters, report: Report
) -> _Batches:
    name, stem, suffix = member.name, member.path.name.partition(".")[0], member.path.suffix.lower()
    if member.in_archive and BULKY_THEME.match(stem) and not filters.predicates:
        raise NotTriples(f"{name}: a theme of YAGO that is read only with --predicate.")
    kb_format = "triples" if filters.options.columns else filters.options.kb_format
    if not kb_format:
        refuse_unsupported(name, member.stream.peek(4096)[:4096], suffix)
    text = TextFile(name, member.stream, report)
    kb_format = kb_format or detect(text, stem, suffix)
    if kb_format in WHOLE_FILE_FORMATS:
        try:
            rows = rdf.parse_document(text.read(), kb_format.removeprefix("rdf-"), TripleMapper(filters))
        except BadRow as error:
            raise LoaderError(
                f"{name}: cannot be read as {kb_format}: {error}. Mend it, or convert it to N-Triples."
            ) from None
        yield _RowCounter(name, kb_format, report).finish(rows)
        return
    if kb_format == "care":
        parser = _care_parser(member, id_tables, filters)
    else:
        parser = _parser(kb_format, text, stem, filters)
    yield from _RowCounter(name, kb_format, report).parse(parser, text.blocks())


def _parser(kb_format: str, text: TextFile, stem: str, filters: Filters) -> Parser:
    if kb_format == "ntriples":
        return Parser(partial(rdf.ntriples_line, TripleMapper(filters)))
    if kb_format == "turtle":
        turtle = rdf.Turtle(TripleMapper(filters))
        return Parser(turtle.parse, turtle.flush)
    if kb_format == "cesi":
        return Parser(partial(datasets.cesi_line, filters))
    lines = text.sample()
    dialect = find_dialect(lines, find_header)
    rows = sample_rows(lines, dialect)
    if kb_format == "yago":
        return datasets.yago_parser(dialect, filters)
    if kb_format == "yago2-native":
        if stem.startswith("_"):
            raise NotTriples(
                f"{text.name}: one of YAGO 2's internal files. Give those named after relations."
            )
        return row_parser(dialect, partial(datasets.yago2_native_row, filters, stem))
    if kb_format == "conceptnet":
        return row_parser(dialect, partial(datasets.conceptnet_row, filters))
    if kb_format in ("reverb", "reverb-tool"):
        return datasets.reverb_parser(dialect, filters, kb_format, usual_width(rows))
    if filters.options.columns:
        columns = given_columns(text.name, filters.options.columns, rows)
    elif header := find_header(rows):
        if "id" in header.positions and not header.spaces:
            text.note("a list of nodes, so only the name of each id was read. For facts, give --columns.")
        columns = check_neo4j_columns(text.name, header)
        # To KGTK, quotes tell a string from a node, unless a spreadsheet has put them round every cell.
        if columns.kgtk and dialect.delimiter == "\t" and not any('"node1"' in line for line in lines):
            dialect = Dialect()
    else:
        columns = guess_columns(text.name, rows)
    return row_parser(dialect, Table(text.name, dialect, filters, columns).parse)


def _care_parser(member: Member, id_tables: Callable[[bool], _IdTables], filters: Filters) -> Parser:
    try:
        tables = id_tables(member.in_archive)
    except NotTriples as error:  # Fatal, or the archive would be unpacked again for each of its members.
        raise LoaderError(error) from None
    paths = [member.path.with_name(name) for name in (CARE_ENTITIES, CARE_RELATIONS)]
    if missing := [path.name for path in paths if not tables.get(path)]:
        raise NotTriples(
            f"{member.name}: its triples are numbers, and {missing[0]} is not beside it to name them. "
            "Put it in the same folder."
        )
    return datasets.care_parser(filters, tables[paths[0]], tables[paths[1]])


def _read_id_tables(path: Path, report: Report, in_archive: bool) -> _IdTables:
    """CaRe's id tables in an archive or beside a file. They may follow the triples, hence a second pass."""
    names = CARE_ENTITIES, CARE_RELATIONS
    beside = [path.with_name(name + suffix) for name in names for suffix in ("", ".gz", ".bz2", ".xz")]
    tables: _IdTables = {}
    size = 0
    for file in [path] if in_archive else filter(Path.is_file, beside):
        with closing(Unpacker(file, notes=[]).members()) as members:
            for member in members:
                if member.path.name not in names or member.path in tables:
                    continue
                table = tables[member.path] = {}
                for lines in TextFile(member.name, member.stream, report).blocks():
                    if (size := size + sum(map(len, lines))) > MAX_IN_MEMORY:
                        raise LoaderError(
                            f"{member.name}: the id tables may hold {MAX_IN_MEMORY // MEGABYTE} MB. "
                            "Write the triples with names in place of numbers."
                        )
                    rows = (line.rstrip().rpartition("\t") for line in lines)
                    table.update((number, text) for text, tab, number in rows if tab)
    return tables


class _RowCounter:
    """Counts one file's rows into the report, and refuses the file if most of them are bad."""

    def __init__(self, name: str, kb_format: str, report: Report) -> None:
        self._name = name
        self._format = kb_format
        self._report = report
        self._rows = self._bad = 0
        self._first_bad = ""
        if kb_format not in report.formats:
            report.formats.append(kb_format)

    def parse(self, parser: Parser, blocks: Iterator[list[str]]) -> _Batches:
        parse, number = parser.parse, 0
        for block in blocks:
            items: list[Fact | Alias] = []
            first = number + 1
            for number, line in enumerate(block, first):
                try:
                    parsed = parse(line)
                except BadRow as error:
                    parsed = error
                if type(parsed) is Fact:
                    items.append(parsed)
                else:
                    self._add(parsed, items, number, line)
            yield self._checked(items, _MIN_SAMPLE)
        yield self.finish(parser.flush(), number + 1)

    def finish(self, parsed: Parsed, number: int = 0) -> list[Fact | Alias]:
        items: list[Fact | Alias] = []
        self._add(parsed, items, number, "")
        return self._checked(items, 0)

    def _add(self, parsed: Parsed, items: list[Fact | Alias], number: int, line: str) -> None:
        if isinstance(parsed, Skip):
            self._rows += 1
            self._report.rows += 1
            self._report.skipped[str(parsed)] += 1
        elif isinstance(parsed, tuple):
            items.append(parsed)
        elif isinstance(parsed, list):
            for part in parsed:
                self._add(part, items, number, line)
        elif parsed is not None:
            self._add(Skip.BAD, items, number, line)
            self._bad += 1
            place = f"line {number - parsed.lines_back}" if number else "a statement"
            example = f"{place}: {parsed}" + (f": {line[:80]!r}" if line and not parsed.lines_back else "")
            self._first_bad = self._first_bad or example
            if len(self._report.examples) < _MAX_EXAMPLES:
                self._report.examples.append(f"{self._name}, {example}")

    def _checked(self, items: list[Fact | Alias], min_rows: int) -> list[Fact | Alias]:
        self._rows += len(items)
        self._report.rows += len(items)
        if 2 * self._bad > self._rows and self._rows >= min_rows:
            raise LoaderError(
                f"{self._name}: {self._bad} of {self._rows} rows read are bad as {self._format} "
                f"(first, {self._first_bad}). Mend it, or give its layout with --kb-format or --columns."
            )
        return items
