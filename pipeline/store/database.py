"""A connection to Neo4j: statements by name, transactions, and errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from typing import Any

import neo4j
from neo4j import exceptions

from .. import server
from ..errors import DatabaseError
from .bookmarks import transaction_number

FORMAT = 1
Row = dict[str, Any]


@cache
def statement(name: str) -> str:
    return resources.files("coherence.cypher").joinpath(f"{name}.cypher").read_text(encoding="utf-8")


class Transaction:
    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction

    def run(self, name: str, /, **parameters: object) -> list[Row]:
        return [dict(record) for record in self._transaction.run(statement(name), parameters)]


class Database:
    def __init__(self, connection: server.Connection) -> None:
        self.connection = connection
        with self._explained():
            self._driver = neo4j.GraphDatabase.driver(
                connection.uri,
                auth=(connection.username, connection.password),
                connection_timeout=3,
                # This one also bounds the wait for a server that accepts and then says nothing.
                connection_acquisition_timeout=4,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
            )

    def close(self) -> None:
        self._driver.close()

    def move_to(self, connection: server.Connection) -> None:
        """Carry on with the server that a bulk load has put in this one's place."""
        self.close()
        self.connection, self._driver = connection, Database(connection)._driver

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
            raise DatabaseError(f"A statement failed in {where}: {error.message}{_advice(error)}") from None
        except (exceptions.DriverError, ConnectionError) as error:
            fix = "" if connection.managed else "Check that it is up and that NEO4J_URI is right. "
            raise DatabaseError(
                f"No connection to {where} ({str(error).partition(chr(10))[0][:120]}). {fix}"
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
            yield session

    def stream(self, name: str, /, **parameters: object) -> Iterator[neo4j.Record]:
        with self.session(write=False) as session:
            yield from session.run(statement(name), parameters)

    def read(self, name: str, /, **parameters: object) -> list[Row]:
        return [dict(record) for record in self.stream(name, **parameters)]

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """All of the block's statements are stored, or none."""
        with self.session(write=True) as session, session.begin_transaction() as opened:
            transaction = Transaction(opened)
            transaction.run("setup/count_write")
            yield transaction

    def write(self, name: str, /, **parameters: object) -> list[Row]:
        with self.transaction() as transaction:
            return transaction.run(name, **parameters)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Keep the locks that a statement takes, and then undo it."""
        with self.session(write=True) as session:
            opened = session.begin_transaction()
            try:
                opened.run(statement(name)).consume()
                yield
            finally:
                opened.close()

    def state(self) -> Row:
        rows = self.read("setup/state")
        return dict(rows[0]["store"]) if rows else {}

    def last_transaction(self) -> int | None:
        """The number of the last committed transaction, or None if it cannot be told."""
        with self.session(write=False) as session:
            session.run(statement("setup/state")).consume()
            return transaction_number(session.last_bookmarks().raw_values)

    def execute(self, *statements: str) -> None:
        """Run set-up statements, each in a transaction of its own."""
        with self.session(write=True) as session:
            for text in statements:
                session.run(text).consume()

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
        with self.session(write=True) as session:
            # Two first commands can race here; a managed transaction is tried again after a deadlock.
            for text in [*statement("setup/constraints").split(";"), statement("setup/tokens")]:
                session.execute_write(lambda tx, text: tx.run(text).consume(), text)
            create, starter = statement("setup/create"), self.connection.managed
            session.execute_write(lambda tx: tx.run(create, format=FORMAT, starter=starter).consume())


def _advice(error: exceptions.Neo4jError) -> str:
    code = error.code or ""
    if code.endswith("AccessMode"):
        return " Add --write to let a query change the database."
    if code.endswith("DatabaseNotFound"):
        return " Check NEO4J_DATABASE."
    if code.endswith("ParameterMissing"):
        return " Give each with --param KEY=VALUE."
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
        database = Database(server.connection())
        try:
            if set_up or database.connection.managed:
                database.set_up()
            else:
                database.check_format()
            yield database
        finally:
            database.close()
