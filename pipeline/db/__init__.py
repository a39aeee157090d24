"""The client through which every command opens the database. The driver is not imported until then."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..runtime import files
from . import server
from .server import locks
from .server.home import ServerInfo, external

if TYPE_CHECKING:
    from ..linking.table import TableBuilder
    from .database import Database
    from .facts import Writer
    from .versions import Facts

log = logging.getLogger("coherence")
STARTER = Path(__file__).parent.parent / "data" / "starter.tsv.xz"


def _add_starter(builder: "TableBuilder", *_: object) -> None:
    import kb_loaders

    log.info("Loading the starter facts into the new database.")
    builder.add("starter", kb_loaders.read(STARTER, kb_loaders.Options(), kb_loaders.Report()))


class Client:
    """For the database that the environment named when this was made. Threads and forks may share it."""

    def __init__(self) -> None:
        self._external, self._cache = external(), files.cache()
        self._home = None if self._external else server.Home()
        self._database: Database | None = None
        self._server: ServerInfo | None = None  # the managed server that `_database` is connected to
        self._facts: Facts | None = None
        self._garbage_collected = False
        self._locks: dict[tuple[int, str], threading.Lock] = {}

    def _lock(self, name: str) -> threading.Lock:
        # By process, because a fork copies a lock without the thread that would release it.
        return self._locks.setdefault((os.getpid(), name), threading.Lock())

    def has_facts(self) -> bool:
        """Whether there is a database to ask. Nothing is started or made."""
        return self._home is None or self._home.live_store() is not None

    @contextmanager
    def opened(self, write: bool = True) -> Iterator["Database"]:
        """The database, which no bulk load replaces while the block lasts.

        Without `write`, an external server is left as it is: empty, read-only or of an older format.
        """
        while True:
            with self._prepared(write) as (database, _, needs_starter):
                if not needs_starter:
                    yield database
                    return
            with self.changing():  # This loads them.
                pass

    @contextmanager
    def changing(self) -> Iterator["Writer"]:
        """The exclusive right to load or drop facts. A store that lacks its starter facts gets them first."""
        from . import facts, schema

        activity = "loading or dropping facts"
        with ExitStack() as stack:
            if self._home:
                # A file lock, since a bulk load restarts the managed server. It comes before the lease, or the
                # holder's bulk load would wait for us.
                with self._home.translating_errors():
                    self._home.create()
                    stack.enter_context(locks.holding(self._home.folder / "knowledge.lock", activity))
            database, lease, _ = stack.enter_context(self._prepared(write=True))
            if not self._home:
                database = stack.enter_context(database.holding("knowledge", activity))
            writer = facts.Writer(database, self._cache, lease)
            if schema.state(database).starter:
                starter = facts.SourceFile(facts.STARTER_SOURCE, None, facts.STARTER_SOURCE)
                facts.load(writer, [starter], _add_starter, "append")
            yield writer

    def facts(self, database: "Database") -> "Facts":
        """The present version of the facts. It is the same object until they change."""
        from . import schema, versions

        known = self._facts
        if known and known.is_current(schema.state(database)):
            return known
        with self._lock("facts"):
            self._facts = found = versions.current(database, self._cache, self._facts)
        return found

    def close(self) -> None:
        with self._lock("server"):
            if self._database:
                self._database.close()
            self._database = self._server = self._facts = None

    @contextmanager
    def _prepared(self, write: bool) -> Iterator[tuple["Database", server.Lease | None, bool]]:
        """The database with its schema set up, its lease, and whether it still needs the starter facts."""
        from . import documents, schema

        write = write or self._home is not None
        with ExitStack() as stack:
            with self._lock("server"):
                database, lease = self._connect(stack)
            state = schema.state(database)
            if write and not state.ready:
                schema.set_up(database, starter=self._home is not None)
                state = schema.state(database)
            if write and not self._garbage_collected:
                self._garbage_collected = True
                documents.collect_garbage(database)  # What a killed run left.
            yield database, lease, write and state.starter

    def _connect(self, stack: ExitStack) -> tuple["Database", server.Lease | None]:
        from . import facts
        from .database import Database

        lease = None
        if self._home:
            if not self._server and not self.has_facts():
                facts.create(self._home, _add_starter)
            lease, info = stack.enter_context(server.leased(self._home, self._server))
            if info != self._server:
                if self._database:
                    self._database.close()
                self._database, self._server = Database(self._home.connection(info.port)), info
        elif self._external and not self._database:
            self._external.address()
            with closing(Database(self._external, fail_fast=True)) as probe:
                probe.read("setup/state")
            self._database = Database(self._external)
        assert self._database
        return self._database, lease
