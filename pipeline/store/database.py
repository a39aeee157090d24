"""A connection to Neo4j: statements by name, transactions, and errors that say what to do."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import resources
from typing import Any, TypeVar

import neo4j
from neo4j import exceptions

from .. import server
from ..errors import DatabaseError
from .bookmarks import transaction_number

FORMAT = 1
Row = dict[str, Any]
Result = TypeVar("Result")
# A command must say within 5 s, its own start included, that the user's server is down.
_FIRST_CONTACT_SECONDS = 3
# A server that is known to be up may be slow to answer many workers at once.
_CONTACT_SECONDS = 30
# The driver allows 30 s to send a statement, which a long document over a slow line can pass.
_SEND_SECONDS = 300
_RETRY_PAUSES = (0.1, 0.5, 2.0, 5.0)

# The driver logs what it also raises, and with no handler Python prints that beside our own message.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


@cache
def statement(name: str) -> str:
    return resources.files("coherence.cypher").joinpath(f"{name}.cypher").read_text(encoding="utf-8")


class _PassingError(DatabaseError):
    """The transaction was rolled back for a cause that may be gone at the next attempt."""


class Transaction:
    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction

    def run(self, name: str, /, **parameters: object) -> list[Row]:
        return [dict(record) for record in self._transaction.run(statement(name), parameters)]


class Database:
    def __init__(self, connection: server.Connection, *, contact_seconds: float = _CONTACT_SECONDS) -> None:
        self._open(connection, contact_seconds)

    def _open(self, connection: server.Connection, contact_seconds: float) -> None:
        self.connection = connection
        with self._explained():
            self._driver = neo4j.GraphDatabase.driver(
                connection.uri,
                auth=(connection.username, connection.password),
                # This one also bounds the wait for a server that accepts and then says nothing.
                connection_acquisition_timeout=contact_seconds,
                # Shorter, so that a name's second address gets its turn.
                connection_timeout=contact_seconds * 2 / 3,
                connection_write_timeout=_SEND_SECONDS,
                # Firewalls and load balancers drop idle connections without telling either end.
                liveness_check_timeout=60,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
            )

    def close(self) -> None:
        self._driver.close()

    def reconnect(self) -> None:
        """Carry on with the managed server of this moment, which a bulk load may have replaced."""
        self.close()
        self._open(server.connection(), _CONTACT_SECONDS)

    @contextmanager
    def _explained(self) -> Iterator[None]:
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
            raise _kind(error)(f"A statement failed in {where}: {error.message}{_advice(error)}") from None
        except (exceptions.DriverError, ConnectionError) as error:
            cause = str(error).strip().rpartition("\n")[2][:200]
            fix = "" if connection.managed else "Check that it is up and that NEO4J_URI is right. "
            raise _kind(error)(
                f"No connection to {where} ({cause}). {fix}"
                "What was stored is safe, and running the command again finishes the job."
            ) from None

    @contextmanager
    def session(self, *, write: bool) -> Iterator[neo4j.Session]:
        mode = neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS
        with (
            self._explained(),
            self._driver.session(
                database=self.connection.database,
                default_access_mode=mode,
                fetch_size=20_000,
                # On a cluster, a read must not be answered by a member that is behind our last write.
                bookmark_manager=self._driver.execute_query_bookmark_manager,
            ) as session,
        ):
            try:
                yield session
            except KeyboardInterrupt:
                # Closing the session would wait for the running statement, and let a lone one commit.
                self.close()
                raise

    def stream(self, name: str, /, **parameters: object) -> Iterator[neo4j.Record]:
        with self.session(write=False) as session:
            yield from session.run(statement(name), parameters)

    def read(self, name: str, /, **parameters: object) -> list[Row]:
        return [dict(record) for record in self.stream(name, **parameters)]

    def atomically(self, work: Callable[[Transaction], Result]) -> Result:
        """Store all of `work` or none. It is run again after a deadlock or a cluster's change of leader."""

        def attempt() -> Result:
            with self.session(write=True) as session:
                opened = session.begin_transaction()
                transaction = Transaction(opened)
                transaction.run("setup/count_write")
                result = work(transaction)
                opened.commit()
            return result

        return _retried(attempt)

    def write(self, name: str, /, **parameters: object) -> list[Row]:
        return self.atomically(lambda transaction: transaction.run(name, **parameters))

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Keep the locks that a statement takes. The end of the session undoes it."""
        with self.session(write=True) as session:
            session.begin_transaction().run(statement(name)).consume()
            yield

    def state(self) -> Row:
        rows = self.read("setup/state")
        return dict(rows[0]["store"]) if rows else {}

    def last_transaction(self) -> int | None:
        """The number of the last committed transaction, or None if it cannot be told."""
        with self.session(write=False) as session:
            session.run(statement("setup/state")).consume()
            return transaction_number(session.last_bookmarks().raw_values)

    def execute(self, *statements: str, **parameters: object) -> None:
        """Run set-up statements, each in a transaction of its own."""

        def attempt(text: str) -> None:
            with self.session(write=True) as session:
                session.run(text, parameters).consume()

        for text in statements:
            _retried(partial(attempt, text))

    def check_format(self) -> Row:
        state = self.state()
        if state.get("format", FORMAT) > FORMAT:
            raise DatabaseError(
                f"The database at {self.connection.uri} has format {state['format']}, and this release reads up "
                f"to {FORMAT}. Upgrade text-coherence. Nothing was changed."
            )
        return state

    def set_up(self) -> None:
        """Make the constraints and the node that describes the store, unless they are there."""
        if self.check_format():
            return
        self.execute(*statement("setup/constraints").split(";"), statement("setup/tokens"))
        self.execute(statement("setup/create"), format=FORMAT, starter=self.connection.managed)


def _retried(attempt: Callable[[], Result]) -> Result:
    """Not the driver's own retries, which also spend 30 s on a server that is down."""
    for pause in _RETRY_PAUSES:
        try:
            return attempt()
        except _PassingError:
            time.sleep(pause)
    return attempt()


def _kind(error: Exception) -> type[DatabaseError]:
    if isinstance(error, exceptions.TransientError):
        # Neo4j calls these transient too, but they come back: a full heap, and a store that a full disk stopped.
        lasting = "Memory" in (error.code or "") or isinstance(error, exceptions.DatabaseUnavailable)
        return DatabaseError if lasting else _PassingError
    # A commit that was cut off raises another error: it may have been stored, so it must not be repeated.
    return _PassingError if isinstance(error, exceptions.SessionExpired) else DatabaseError


def _advice(error: exceptions.Neo4jError) -> str:
    code = error.code or ""
    if code.endswith("AccessMode"):
        return " Add --write to let a query change the database."
    if code.endswith("DatabaseNotFound"):
        return " Check NEO4J_DATABASE."
    if code.endswith("ParameterMissing"):
        return " Give each with --param KEY=VALUE."
    if code.endswith("DeadlockDetected"):
        return " Another program is writing to the same nodes. Run the command again."
    if isinstance(error, exceptions.ClientError):
        return ""
    return (
        " Check the server's free disk space and memory, restart it (`coherence db stop` for the managed one), "
        "and run the command again. What was stored is safe."
    )


@contextmanager
def connected(*, set_up: bool = True) -> Iterator[Database]:
    """The user's server if NEO4J_URI names one, and else the managed one, started if need be."""
    with server.in_use():
        connection = server.connection()
        seconds = _CONTACT_SECONDS if connection.managed else _FIRST_CONTACT_SECONDS
        database = Database(connection, contact_seconds=seconds)
        try:
            if set_up or connection.managed:
                database.set_up()
            else:
                database.check_format()
            yield database
        finally:
            database.close()
