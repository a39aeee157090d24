"""Build a new store beside the live one, for Neo4j's offline importer, and switch to it in one step."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...errors import DatabaseError
from . import java, lifecycle, processes
from .home import Home
from .settings import Connection


class Staging:
    """A store that no other command can see yet. `folder` is scratch space for the importer's files."""

    def __init__(self, home: Home, store: Path, servers: ExitStack) -> None:
        self._home, self._store, self._servers = home, store, servers
        self._connection: Connection | None = None
        self.folder = store / "scratch"
        self.folder.mkdir()
        self._password_tool: subprocess.Popen[bytes] | None = None
        if old := home.live_store():
            lifecycle.ensure_watcher(home)
            java.copy_accounts(old, store)
        else:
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
        """Start a server on the staged store, unless one is up. A home's first has no clients to keep out."""
        home, store = self._home, self._store
        with home.explaining_errors():
            if self._connection is None and self._password_tool:
                record = lifecycle.launch(home, store, self._password_tool)
                self._connection = lifecycle.connection_to(home, record.port)
            elif self._connection is None:
                self._connection = self._servers.enter_context(lifecycle.private_server(home, store))
        return self._connection


@contextmanager
def secluded(home: Home) -> Iterator[Connection]:
    """The live store with every other client shut out, so that what is read is all that was ever acknowledged.

    The caller holds the lock on the server. That is down afterwards, until `reopen` or `rebuild`.
    """
    lifecycle.shut_down(home)
    store = home.live_store()
    assert store
    with lifecycle.private_server(home, store) as connection:
        yield connection


def reopen(home: Home) -> None:
    if (store := home.live_store()) and not lifecycle.running(home):
        lifecycle.launch(home, store)


@contextmanager
def rebuild(home: Home) -> Iterator[Staging]:
    """Stop the server and yield an empty store, which replaces the live one if the block succeeds.

    The caller holds the lock on the server, and nobody else has a lease.
    """
    lifecycle.shut_down(home)
    store = home.new_store()
    try:
        with ExitStack() as servers:
            staging = Staging(home, store, servers)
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
    reopen(home)
