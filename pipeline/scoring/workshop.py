"""What stays loaded between runs: the parser, the connection and the index of the facts."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from ..graph.built import Built
from ..nlp.parser import Parser
from ..options import LinkOptions, RunOptions
from ..readers import Unreadable
from ..runtime import progress
from ..runtime.lazy import Lazy
from . import inputs
from .building import Builder
from .parallel import spread

if TYPE_CHECKING:
    from ..db.knowledge import Connector
    from ..db.versions import Facts
    from ..linking.linking import Linker

log = logging.getLogger("coherence")


def _linker(facts: "Facts", options: LinkOptions) -> "Linker":
    from ..linking.linking import Linker

    return Linker(facts.snapshot().index, match=options.match, relatedness=options.relatedness)


class Workshop:
    """Threads may share it. Nothing is loaded or started until a run needs it."""

    def __init__(self, options: LinkOptions) -> None:
        self._options, self._parser, self._lock = options, Parser(), threading.Lock()
        self._connector: Connector | None = None
        self._linking: tuple[Facts, Lazy[Linker]] | None = None

    def close(self) -> None:
        with self._lock:
            if self._connector:
                self._connector.close()
            self._parser, self._connector, self._linking = Parser(), None, None

    def connector(self) -> "Connector":
        from ..db.knowledge import Connector

        with self._lock:
            self._connector = self._connector or Connector()
            return self._connector

    def load_parser(self) -> None:
        self._parser.annotator()

    def _linker(self, facts: "Facts") -> "Lazy[Linker]":
        with self._lock:
            if self._linking is None or self._linking[0] is not facts:
                self._linking = facts, Lazy(partial(_linker, facts, self._options))
                if not facts.count:
                    log.warning(
                        "The database has no facts, so no knowledge edges. Load some: `coherence ingest-kb FILE`."
                    )
            return self._linking[1]

    @contextmanager
    def builder(self, *, parsing: bool = True, lines: bool = False, store: bool = False) -> Iterator[Builder]:
        """For one run, with the facts as they are now. `lines` says that each line is taken as a sentence."""
        options, builder = self._options, partial(Builder, self._parser, self._options.knowledge)
        if not parsing:
            yield builder()
            return
        settings = {"parser": self._parser.name()} | ({"sentences": "lines"} if lines else {})
        if not options.knowledge and not store:
            yield builder(settings | {"knowledge": "none"})
            return
        with self.connector().opened(write=store) as database:
            if not options.knowledge:
                yield builder(settings | {"knowledge": "none"}, None, database)
                return
            facts = self.connector().facts(database)
            settings |= {
                "match": options.match,
                "relatedness": options.relatedness,
                "knowledge": facts.digest,
            }
            yield builder(settings, self._linker(facts), database)


@contextmanager
def one_run(options: RunOptions, *, parsing: bool = True) -> Iterator[Builder]:
    """For a command that keeps nothing loaded afterwards."""
    with (
        closing(Workshop(options.part(LinkOptions))) as workshop,
        workshop.builder(parsing=parsing, lines=options.sentence_per_line) as builder,
    ):
        yield builder


def graphs(items: Iterable[inputs.Item], builder: Builder, jobs: int | None) -> Iterator[Built | Unreadable]:
    """Build each item's graph on all cores, warning of those that fail."""
    for built in progress.counted("Reading", spread(builder, inputs.chunks(items), jobs)):
        if isinstance(built, Unreadable):
            log.error("%s", built.reason)
        yield built
