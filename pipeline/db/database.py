"""A connection to Neo4j: statements by name, transactions, and errors that say what to do."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import resources
from itertools import islice
from typing import Any, TypeVar

from ..errors import DatabaseError
from ..runtime.process import hiding
from .server import Connection

# Import the driver from here: it would otherwise load these two just because they are installed.
with hiding("pandas", "pyarrow"):
    import neo4j as neo4j
    from neo4j import exceptions

Row = dict[str, Any]
Result = TypeVar("Result")
# A command must say within 5 s, its own start included, that the user's server is down.
_FAIL_FAST_SECONDS = 3
# A server that is known to be up may be slow to answer many workers at once.
_CONNECT_SECONDS = 30
# The driver allows 30 s to send a statement, which a long document over a slow line can pass.
_SEND_SECONDS = 300
# Longer than a server that has just started takes to give a free lock.
_QUIET_WAIT_SECONDS = 5
_RETRY_PAUSES = (0.1, 0.5, 2.0, 5.0)
_ADVICE = {
    "AccessMode": " Add --write to let a query change the database.",
    "DatabaseNotFound": " Check NEO4J_DATABASE.",
    "ParameterMissing": " Give each with --param KEY=VALUE.",
    "DeadlockDetected": " Another program is writing to the same nodes. Run the command again.",
}
_RUN_AGAIN = "What was stored is safe, and running the command again finishes the job."

# The driver logs what it also raises, and with no handler Python prints that beside our own message.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
log = logging.getLogger("coherence")


@cache
def statement(name: str) -> str:
    return resources.files("coherence.cypher").joinpath(f"{name}.cypher").read_text(encoding="utf-8")


class _RetryableError(DatabaseError):
    """The transaction was rolled back for a cause that may be gone at the next attempt."""


class _NoConnectionError(_RetryableError):
    """The connection was lost before the commit."""


class ReadOnlyError(DatabaseError):
    """The user or the database takes no writes."""


class Transaction:
    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction

    def run(self, name: str, /, **parameters: object) -> list[Row]:
        return [dict(record) for record in self._transaction.run(statement(name), parameters)]

    def lock(self, *names: str) -> None:
        """Wait for the locks of these names, and keep them until the transaction ends."""
        # In one order, so that two writers cannot each hold what the other waits for.
        self.run("setup/lock", names=sorted(names))


class Database:
    """It connects when first used, in each process, and may be shared by threads.

    With `fail_fast`, it neither waits long for the server nor tries anything twice.
    """

    def __init__(self, connection: Connection, *, fail_fast: bool = False) -> None:
        self.connection, self._fail_fast = connection, fail_fast
        # By process: a forked child must neither use nor close its parent's sockets.
        self._drivers: dict[int, neo4j.Driver] = {}
        self._held: tuple[Transaction, ...] = ()

    def __reduce__(self) -> tuple[type["Database"], tuple[Connection]]:
        return Database, (self.connection,)

    def _driver(self) -> neo4j.Driver:
        if driver := self._drivers.get(os.getpid()):
            return driver
        seconds = _FAIL_FAST_SECONDS if self._fail_fast else _CONNECT_SECONDS
        created = neo4j.GraphDatabase.driver(
            self.connection.uri,
            auth=(self.connection.username, self.connection.password),
            # This one also bounds the wait for a server that accepts and then says nothing.
            connection_acquisition_timeout=seconds,
            # Shorter, so that a name's second address gets its turn.
            connection_timeout=seconds * 2 / 3,
            connection_write_timeout=_SEND_SECONDS,
            # Firewalls and load balancers drop idle connections without telling either end.
            liveness_check_timeout=60,
            telemetry_disabled=True,
            notifications_min_severity="OFF",
        )
        driver = self._drivers.setdefault(os.getpid(), created)
        if driver is not created:
            created.close()
        return driver

    def close(self) -> None:
        if driver := self._drivers.pop(os.getpid(), None):
            driver.close()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        connection = self.connection
        where = "the managed Neo4j" if connection.managed else f"Neo4j at {connection.uri}"
        try:
            yield
        except exceptions.AuthError:
            fix = (
                "Run `coherence db stop`" if connection.managed else "Check NEO4J_USERNAME and NEO4J_PASSWORD"
            )
            raise DatabaseError(
                f"The password of {connection.username!r} was refused by {where}. {fix}."
            ) from None
        except exceptions.Neo4jError as error:
            raise _error_class(error)(
                f"A statement failed in {where}: {error.message}{_advice(error)}"
            ) from None
        except (exceptions.DriverError, ConnectionError) as error:
            cause = str(error).strip().rpartition("\n")[2][:200]
            fix = "" if connection.managed else "Check that it is up and that NEO4J_URI is right. "
            raise _error_class(error)(f"No connection to {where} ({cause}). {fix}{_RUN_AGAIN}") from None

    @contextmanager
    def session(self, *, write: bool) -> Iterator[neo4j.Session]:
        mode = neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS
        with (
            self._translating_errors(),
            (driver := self._driver()).session(
                database=self.connection.database,
                default_access_mode=mode,
                fetch_size=20_000,
                # On a cluster, a read must not be answered by a member that is behind our last write.
                bookmark_manager=driver.execute_query_bookmark_manager,
            ) as session,
        ):
            try:
                yield session
            except KeyboardInterrupt:
                # Closing the session would wait for the running statement, and let an auto-commit one finish.
                self.close()
                raise

    def retried(self, attempt: Callable[[], Result]) -> Result:
        """Run `attempt` again after a deadlock, a dropped connection or a cluster's change of leader.

        Not the driver's own retries, which spend 30 s on a server that is down.
        """
        for number, pause in enumerate(() if self._fail_fast else _RETRY_PAUSES):
            try:
                return attempt()
            except _RetryableError as error:
                # Nobody starts the managed server again while we wait.
                if number and self.connection.managed and isinstance(error, _NoConnectionError):
                    raise
                time.sleep(pause)
        return attempt()

    def _records(self, name: str, parameters: Row) -> Iterator[neo4j.Record]:
        with self.session(write=False) as session:
            yield from session.run(statement(name), parameters)

    def stream(self, name: str, /, **parameters: object) -> Iterator[neo4j.Record]:
        """A long result. It is asked for again only until its first row has come."""

        def begin() -> tuple[list[neo4j.Record], Iterator[neo4j.Record]]:
            records = self._records(name, parameters)
            return list(islice(records, 1)), records

        for part in self.retried(begin):
            yield from part

    def read(self, name: str, /, **parameters: object) -> list[Row]:
        return self.retried(lambda: [dict(record) for record in self._records(name, parameters)])

    def atomically(self, work: Callable[[Transaction], Result]) -> Result:
        """Run `work` in one transaction. It may be run more than once."""

        def attempt() -> Result:
            with self.session(write=True) as session:
                opened = session.begin_transaction()
                result = work(Transaction(opened))
                self._check_locks()
                Transaction(opened).run("knowledge/count_write")
                opened.commit()
            return result

        return self.retried(attempt)

    def write(self, name: str, /, **parameters: object) -> list[Row]:
        return self.atomically(lambda transaction: transaction.run(name, **parameters))

    @contextmanager
    def holding(self, name: str, activity: str) -> Iterator["Database"]:
        """Hold a named lock, which dies with its holder. What is yielded commits only while it is still held.

        `activity` tells a waiting user what its holder does.
        """
        with self.session(write=True) as session:
            # 0 lifts the server's db.transaction.timeout.
            transaction = Transaction(session.begin_transaction(timeout=0))
            note = threading.Timer(
                _QUIET_WAIT_SECONDS, log.info, ("Waiting for another command, which is %s.", activity)
            )
            note.start()
            try:
                transaction.lock(name)
            finally:
                note.cancel()
            holder = Database(self.connection)
            holder._drivers, holder._held = self._drivers, (*self._held, transaction)
            yield holder

    def _check_locks(self) -> None:
        try:
            for transaction in self._held:
                transaction.lock()
        except (exceptions.Neo4jError, exceptions.DriverError):
            cause = f"Neo4j at {self.connection.uri} ended the transaction that held this command's lock."
            raise DatabaseError(f"{cause} {_RUN_AGAIN}") from None

    def execute(self, *statements: str, **parameters: object) -> None:
        """Run idempotent statements, each in a transaction of its own."""

        def attempt(text: str) -> None:
            with self.session(write=True) as session:
                session.run(text, parameters).consume()

        for text in statements:
            self.retried(partial(attempt, text))


def _error_class(error: Exception) -> type[DatabaseError]:
    code = getattr(error, "code", None) or ""
    if code.endswith(("Security.Forbidden", "ReadOnlyDatabase", "WriteOnReadOnlyAccessDatabase")):
        return ReadOnlyError
    if isinstance(error, exceptions.TransientError):
        # Neo4j calls these transient too, but they come back: a full heap, and a store that a full disk stopped.
        lasting = "Memory" in code or isinstance(error, exceptions.DatabaseUnavailable)
        return DatabaseError if lasting else _RetryableError
    if code.endswith("EntityNotFound"):  # Another writer deleted it meanwhile.
        return _RetryableError
    lost = isinstance(error, exceptions.SessionExpired | exceptions.ServiceUnavailable)
    # A commit that was cut off may have been stored, so it must not be repeated.
    in_doubt = isinstance(error, exceptions.IncompleteCommit)
    return _NoConnectionError if lost and not in_doubt else DatabaseError


def _advice(error: exceptions.Neo4jError) -> str:
    if advice := _ADVICE.get((error.code or "").rpartition(".")[2]):
        return advice
    if _error_class(error) is ReadOnlyError:
        return " Use an account that may write, or add --no-store to score without writing."
    if isinstance(error, exceptions.ClientError):
        return ""
    return (
        " Check the server's free disk space and memory, restart it (`coherence db stop` for the managed one), "
        "and run the command again. What was stored is safe."
    )
