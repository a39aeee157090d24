"""The stages that turn texts into graphs: parse and link."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .. import progress
from ..errors import CoherenceError, DatabaseError
from ..graph import Document, DocumentGraph
from ..graph.built import Built
from ..language import looks_english
from ..options import RunOptions
from ..text.readers import Passage, Unreadable
from . import inputs
from .inputs import Item
from .spreading import spread

if TYPE_CHECKING:
    from ..knowledge.linking import Linker
    from ..server import Connection
    from ..store.database import Database

log = logging.getLogger("coherence")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
_MOST_LANGUAGE_WARNINGS = 10


@dataclass(frozen=True)
class Job:
    """All that a worker needs to build graphs as the command would."""

    options: RunOptions
    settings: dict[str, str] = field(default_factory=dict)
    connection: "Connection | None" = None
    mirror: Path | None = None


@contextmanager
def job(options: RunOptions, *, parsing: bool = True, store: bool = False) -> Iterator[Job]:
    """Fetch the parser and open the database, as far as they are needed, for as long as the block lasts."""
    if not parsing:
        yield Job(options)
        return
    from ..text import parser

    settings = {"parser": parser.name()} | ({"sentences": "lines"} if options.sentence_per_line else {})
    if not options.knowledge and not store:
        yield Job(options, settings | {"knowledge": "none"})
        return
    from ..store import mirror
    from .knowledge import opened

    with opened() as database:
        if not options.knowledge:
            yield Job(options, settings | {"knowledge": "none"}, database.connection)
            return
        snapshot, mark = mirror.current(database)
        if not snapshot.facts:
            log.warning(
                "The database has no facts, so no knowledge edges. Load some: `coherence ingest-kb FILE`."
            )
        settings |= {"match": options.match, "relatedness": options.relatedness, "knowledge": snapshot.digest}
        yield Job(options, settings, database.connection, mark.folder)


class Builder:
    """`as_written` is for graphs that will not be shuffled, which spares a long one most of its links."""

    def __init__(self, job: Job, *, as_written: bool = False) -> None:
        self.job, self._as_written = job, as_written
        self._opened = ExitStack()

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def database(self) -> "Database":
        from ..store.database import Database

        assert self.job.connection
        database = Database(self.job.connection)
        self._opened.callback(database.close)
        return database

    @cached_property
    def _linker(self) -> "Linker | None":
        if self.job.mirror is None:
            return None
        from ..knowledge.linking import Linker
        from ..knowledge.snapshot import read_snapshot

        snapshot = read_snapshot(self.job.mirror)
        if snapshot is None:  # On another machine, for one.
            from ..store import mirror

            snapshot = mirror.current(self.database)[0]
        if snapshot.digest != self.job.settings["knowledge"]:
            raise DatabaseError("The facts changed as this run was starting. Run it again.")
        return Linker(snapshot.index, match=self.job.options.match, relatedness=self.job.options.relatedness)

    def link(self, document: Document) -> DocumentGraph:
        return (
            self._linker.link(document, as_written=self._as_written)
            if self._linker
            else DocumentGraph(document)
        )

    def __call__(self, chunk: Sequence[Item]) -> list[Built | Unreadable]:
        texts = [item for item in chunk if isinstance(item, Passage)]
        documents: Iterator[Document | Exception] = iter(())
        if texts:
            from ..text import parser

            parser.load()
            documents = iter(separately(parser.parse, texts))
        results: list[Built | Unreadable] = []
        for item in chunk:
            if isinstance(item, Built) and not self.job.options.knowledge:
                results.append(item.without_knowledge())
            elif not isinstance(item, Passage):
                results.append(item)
            elif isinstance(document := next(documents), Exception):
                results.append(Unreadable(item.id, item.corpus, reason(item.id, document)))
            else:
                results.append(Built(self.link(document), self.job.settings, item.fields))
        return results


def separately(
    stage: Callable[[Sequence[Piece]], Sequence[Result]], batch: Sequence[Piece]
) -> list[Result | Exception]:
    """Run a stage on a batch. If that fails, run it on each member, so that one cannot stop the rest."""
    try:
        return list(stage(batch))
    except CoherenceError:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [error]
    return [result for member in batch for result in separately(stage, [member])]


def reason(id: str, error: Exception) -> str:
    if isinstance(error, CoherenceError):
        return str(error)
    return f"{id}: {type(error).__name__}: {error}. Try it in smaller parts, and please report this."


def watched(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with a warning about those that are not English."""
    foreign = 0
    for item in items:
        if isinstance(item, Passage) and not looks_english(item.content):
            foreign += 1
            if foreign <= _MOST_LANGUAGE_WARNINGS:
                log.warning("%s does not look like English, so its score means little.", item.id)
        yield item
    if foreign > _MOST_LANGUAGE_WARNINGS:
        log.warning("In all, %d documents do not look like English.", foreign)


def graphs(items: Iterable[Item], job: Job) -> Iterator[Built | Unreadable]:
    """Build each item's graph on all cores, warning of those that fail."""
    with progress.bar("Reading", unit="doc") as advance:
        for built in spread(Builder, job, inputs.chunks(watched(items)), job.options.jobs):
            if isinstance(built, Unreadable):
                log.error("%s", built.reason)
            advance(1)
            yield built
