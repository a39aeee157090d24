"""The database as every command opens it. Nothing heavy is imported until it is used."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..runtime import files
from . import server

if TYPE_CHECKING:
    from ..linking.table import TableBuilder
    from .database import Database
    from .facts import Turn
    from .versions import Facts

log = logging.getLogger("coherence")
STARTER = Path(__file__).parent.parent / "data" / "starter.tsv.xz"


def _add_starter(builder: "TableBuilder") -> None:
    import kb_loaders

    log.info("Loading the starter facts into the new database.")
    builder.add("starter", kb_loaders.read(STARTER, kb_loaders.Options(), kb_loaders.Report()))


class Connector:
    """The way to the database that the environment named when this was made. Threads and forks may share it."""

    def __init__(self) -> None:
        self._settings, self._cache = server.Settings.read(), files.cache()
        self._home = self._settings.home() if self._settings.managed else None
        self._database: Database | None = None
        self._server: server.Record | None = None  # which run of the managed server `_database` speaks to
        self._facts: Facts | None = None
        self._swept = False
        self._locks: dict[tuple[int, str], threading.Lock] = {}

    def _lock(self, name: str) -> threading.Lock:
        # By process, because a fork copies a lock without the thread that would release it.
        return self._locks.setdefault((os.getpid(), name), threading.Lock())

    def has_facts(self) -> bool:
        """Whether there is a database to ask. Nothing is started or made."""
        return self._home is None or self._home.live_store() is not None

    def must_start(self) -> bool:
        """Whether opening the database will mean a wait for the managed server."""
        return self._home is not None and server.running(self._home) is None

    @contextmanager
    def opened(self, write: bool = True) -> Iterator["Database"]:
        """The database, which no bulk load replaces while the block lasts.

        Without `write`, the user's own server is left as it is: empty, read-only or of an older format.
        """
        from . import facts, sources

        if self._home and not self._server and not self.has_facts():
            facts.create(self._home, self._cache, _add_starter)
        while True:
            with self._prepared(write) as (database, _, starter):
                if not starter:
                    yield database
                    return
            with self._turn() as turn:
                starter_file = sources.File(sources.STARTER, None, sources.STARTER)
                facts.load(
                    turn, [starter_file], lambda builder, _: _add_starter(builder), "append", starter=True
                )

    @contextmanager
    def changing(self) -> Iterator["Turn"]:
        """The turn to load or drop facts."""
        with self.opened():
            pass
        with self._turn() as turn:
            yield turn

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
    def _turn(self) -> Iterator["Turn"]:
        from .facts import Turn

        if self._home:
            # A bulk load restarts the managed server, so this lock is not kept in it.
            with server.changing_knowledge(self._home), self._prepared(True) as (database, lease, _):
                yield Turn(database, self._cache, lease)
        else:
            with (
                self._prepared(True) as (database, _, _),
                database.holding("knowledge", "loading or dropping facts") as holder,
            ):
                yield Turn(holder, self._cache)

    @contextmanager
    def _prepared(self, write: bool) -> Iterator[tuple["Database", server.Lease | None, bool]]:
        """The database, its lease, and whether it is owed the starter facts."""
        from . import drafts, schema

        write = write or self._home is not None
        with ExitStack() as stack:
            with self._lock("server"):
                database, lease = self._managed(self._home, stack) if self._home else (self._theirs(), None)
            state = schema.state(database)
            if write and not state.ready:
                schema.set_up(database, starter=self._home is not None)
                state = schema.state(database)
            if write and not self._swept:
                self._swept = True
                drafts.sweep(database)  # What a killed run left.
            yield database, lease, write and state.starter

    def _managed(self, home: server.Home, stack: ExitStack) -> tuple["Database", server.Lease]:
        from .database import Database

        lease, record = stack.enter_context(server.leased(home, self._server))
        if self._database is None or record != self._server:
            if self._database:
                self._database.close()
            self._database, self._server = Database(server.connection_to(home, record.port)), record
        return self._database, lease

    def _theirs(self) -> "Database":
        from . import schema
        from .database import Database

        if self._database is None:
            connection = self._settings.own_server()
            with closing(Database(connection, patient=False)) as first:
                schema.state(first)
            self._database = Database(connection)
        return self._database
