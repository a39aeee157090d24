"""From a path to facts: unpack, detect, read."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from . import care, rdf, wordnet_files
from .archives import Member, Unpacker
from .detect import FORMATS, WHOLE_FILE_FORMATS, detect, row_reader
from .filters import Filters
from .foreign import refuse_foreign
from .limits import MEGABYTE, WHOLE_FILE
from .model import Alias, Fact, LoaderError, NotTriples, Options, Report
from .rows import BadRow, Tally
from .statements import Statements
from .text import TextFile
from .yago import BULKY_THEME

_Batches = Iterator[list[Fact | Alias]]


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
    unpacker = Unpacker(path, report)
    size = path.stat().st_size if path.is_file() else 0
    done = 0
    with closing(_File(path, options, report).batches(unpacker)) as batches:
        for batch in batches:
            if step := min(unpacker.consumed, size) - done:
                advance(step)
                done += step
            yield from batch
    if done < size:
        advance(size - done)


class _File:
    """One file on disk, which may hold many."""

    def __init__(self, path: Path, options: Options, report: Report) -> None:
        self._path = path
        self._options = options
        self._report = report
        self._filters = Filters(options)
        self._found_triples = False
        # In an archive, CaRe's triples may come before their id tables, so both wait until its end.
        self._id_tables: dict[PurePosixPath, dict[str, str]] = {}
        self._numbered: list[tuple[Member, str]] = []
        self._held = 0

    def batches(self, unpacker: Unpacker) -> Generator[list[Fact | Alias], None, None]:
        if (wordnet := self._wordnet()) is not None:
            yield wordnet
            return
        refusals = []
        with closing(unpacker.members()) as members:
            for member in members:
                try:
                    yield from self._member(member)
                except NotTriples as refusal:
                    if not member.in_archive:
                        raise
                    refusals.append(str(refusal))
        for member, content in self._numbered:
            try:
                yield from self._care(member, iter([content.split("\n")]))
            except NotTriples as refusal:
                refusals.append(str(refusal))
        if not self._found_triples:
            reason = refusals[0] if refusals else "Check that it is the right download."
            raise LoaderError(f"{self._path}: the archive holds no file of triples. {reason}")
        self._report.notes += [f"Passed over {refusal}" for refusal in refusals]

    def _wordnet(self) -> list[Fact | Alias] | None:
        if self._options.columns or self._options.kb_format not in (None, "wordnet"):
            return None
        if wordnet := wordnet_files.gather(self._path):
            return self._tally(str(self._path), "wordnet").last(
                wordnet_files.outcomes(wordnet, self._filters)
            )
        if self._options.kb_format:
            raise LoaderError(f"{self._path}: holds no WordNet. Give its XML file or its whole archive.")
        return None

    def _member(self, member: Member) -> _Batches:
        if member.in_archive and BULKY_THEME.match(member.path.name) and not self._filters.asks:
            raise NotTriples(f"{member.name}: a theme of YAGO that is read only with --predicate.")
        if not (self._options.kb_format or self._options.columns):
            refuse_foreign(member.name, member.stream.peek(4096)[:4096], member.path.suffix.lower())
        text = TextFile(member.name, member.stream, self._report)
        if member.in_archive and member.path.name in (care.ENTITIES, care.RELATIONS):
            self._id_tables[member.path] = care.id_table(member.name, [self._hold(text).split("\n")])
            return
        stem = member.path.name.partition(".")[0]
        kb_format = self._options.kb_format or ("triples" if self._options.columns else None)
        kb_format = kb_format or detect(text, stem, member.path.suffix.lower())
        if kb_format == "yago2-native" and stem.startswith("_"):
            raise NotTriples(
                f"{member.name}: one of YAGO 2's internal files. Give those named after relations."
            )
        if kb_format in WHOLE_FILE_FORMATS:
            yield self._whole(text, kb_format)
        elif kb_format != "care":
            layout = row_reader(kb_format, text, stem, self._options, self._filters)
            yield from self._tally(member.name, kb_format).lines(layout, text.blocks())
        elif member.in_archive:
            self._numbered.append((member, self._hold(text)))
        else:
            yield from self._care(member, text.blocks())

    def _tally(self, name: str, kb_format: str) -> Tally:
        self._found_triples = True
        if kb_format not in self._report.formats:
            self._report.formats.append(kb_format)
        return Tally(name, kb_format, self._report)

    def _whole(self, text: TextFile, kb_format: str) -> list[Fact | Alias]:
        try:
            outcomes = rdf.parse(text.whole(), kb_format.removeprefix("rdf-"), Statements(self._filters))
        except BadRow as error:
            raise LoaderError(
                f"{text.name}: cannot be read as {kb_format}: {error}. Mend it, or convert it to N-Triples."
            ) from None
        return self._tally(text.name, kb_format).last(outcomes)

    def _hold(self, text: TextFile) -> str:
        content = text.whole()
        self._held += len(content)
        if self._held > WHOLE_FILE:
            raise LoaderError(
                f"{self._path}: holds more than {WHOLE_FILE // MEGABYTE} MB of numbered triples and id "
                "tables. Unpack it by hand."
            )
        return content

    def _care(self, member: Member, blocks: Iterator[list[str]]) -> _Batches:
        layout = care.Care(self._filters, self._ids(member, care.ENTITIES), self._ids(member, care.RELATIONS))
        return self._tally(member.name, "care").lines(layout, blocks)

    def _ids(self, member: Member, filename: str) -> dict[str, str]:
        if member.in_archive:
            if table := self._id_tables.get(member.path.with_name(filename)):
                return table
        else:
            for suffix in ("", ".gz", ".bz2", ".xz"):
                if (path := self._path.with_name(filename + suffix)).is_file():
                    with closing(Unpacker(path, self._report).members()) as found:
                        for name, stream, _ in found:
                            return care.id_table(name, TextFile(name, stream, self._report).blocks())
        raise NotTriples(
            f"{member.name}: its triples are numbers, and {filename} is not beside it to name them. "
            "Put it in the same folder."
        )
