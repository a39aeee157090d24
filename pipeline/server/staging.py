"""Build a new store beside the live one, for Neo4j's offline importer, and switch to it in one step."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DatabaseError
from . import java, lifecycle, processes
from .home import Home
from .settings import Connection


class Staging:
    """A store that no other command can see yet. `folder` is scratch space for the importer's files."""

    def __init__(self, home: Home, store: Path) -> None:
        self._home = home
        self._store = store
        self._connection: Connection | None = None
        self.folder = store / "scratch"
        self.folder.mkdir()
        # It works while the caller prepares the import.
        self._password_tool = lifecycle.start_password_tool(home, store)

    def run_importer(self, arguments: list[str]) -> None:
        """Run `neo4j-admin database import full`. File names may be relative to `folder`."""
        if self._connection:
            raise RuntimeError("The importer works offline: call run_importer() before start().")
        with self._home.explaining_errors():
            importer = java.start_importer(self._home, self._store, self.folder, arguments)
        if code := processes.finish("Importing facts", importer):
            reason = "it was killed" if code < 0 else java.cause(java.importer_output(self._store))
            raise DatabaseError(
                f"Neo4j's importer failed: {reason}. The database is unchanged. "
                f"Check the input, the free memory, and the disk space under {self._home.folder}."
            )

    def start(self) -> Connection:
        """Start a server on the staged store, unless one is up."""
        if self._connection is None:
            with self._home.explaining_errors():
                record = lifecycle.launch(self._home, self._store, self._password_tool)
                self._connection = lifecycle.connection_to(self._home, record.port)
        return self._connection


@contextmanager
def rebuild(home: Home) -> Iterator[Staging]:
    """Stop the server and yield an empty store, which replaces the live one if the block succeeds.

    The caller holds the lock on the server, and nobody else has a lease.
    """
    lifecycle.shut_down(home)
    store = home.new_store()
    try:
        staging = Staging(home, store)
        yield staging
        # The old store is given up only for one that is known to open.
        staging.start()
        shutil.rmtree(staging.folder, ignore_errors=True)
        home.last_used_file.touch()
        home.publish(store)
        home.remove_leftovers()
    except BaseException:
        lifecycle.shut_down(home)
        raise
