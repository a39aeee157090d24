"""The knowledge in Neo4j, mirrored in the cache folder so that linking needs no query.

A mirror is named after the last load or drop, and the number of transactions that were not ours. Any write by
anyone else therefore gives a new name, and the facts are read from Neo4j again: a mirror cannot be stale.
"""

import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from neo4j import Record

from .. import folders, progress
from ..errors import CoherenceError
from ..knowledge.snapshot import Snapshot, read_snapshot, write_snapshot
from ..knowledge.table import FactTable, TableBuilder
from ..writing import move
from .database import Database, Row

# Of the files and of the name keys in them. Mirrors of another layout are rebuilt, never migrated.
_LAYOUT = 1


@dataclass(frozen=True)
class Mark:
    """Which state of which database a mirror shows."""

    store: str
    revision: str
    foreign_writes: str

    @property
    def folder(self) -> Path:
        return folders.cache() / "knowledge" / self.store / f"{_LAYOUT}-{self.revision}-{self.foreign_writes}"


def mark(database: Database) -> tuple[Mark, Row]:
    state = database.state()
    last = database.last_transaction()
    # If the server does not say, nothing can be trusted beyond this run.
    foreign = uuid.uuid4().hex if last is None else str(last - state["writes"])
    return Mark(str(uuid.UUID(state["id"])), str(uuid.UUID(state["revision"])), foreign), state


def current(database: Database) -> tuple[Snapshot, Mark]:
    """The knowledge as it is in Neo4j now."""
    now, state = mark(database)
    if snapshot := read_snapshot(now.folder):
        return snapshot, now
    while True:
        # One of our own commits may have fallen between the two readings; this lock keeps them out.
        with database.holding("setup/count_write"):
            now, state = mark(database)
        with _lock(now):
            if snapshot := read_snapshot(now.folder):
                return snapshot, now
            builder = TableBuilder()
            builder.add_stored(_stored(database, state))
            if database.state()["revision"] == state["revision"]:
                return _keep(now, builder.finish().table), now


def keep(state: Mark, table: FactTable) -> None:
    """Mirror a table that has just been written, which saves reading it back."""
    with _lock(state):
        # Another command may have read it back first, and Windows cannot replace files that are mapped.
        if not read_snapshot(state.folder):
            _keep(state, table)


def _stored(database: Database, state: Row) -> Iterator[Record]:
    with progress.bar("Reading facts from Neo4j", unit="fact") as advance:
        rows = database.stream("knowledge/read", loads=state["loads"], dropping=state.get("dropping"))
        for number, row in enumerate(rows, 1):
            if number % 10_000 == 0:
                advance(10_000)
            yield row


def _lock(state: Mark) -> FileLock:
    try:
        state.folder.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(state, error) from None
    return FileLock(state.folder.parent / "lock")


def _unwritable(state: Mark, error: OSError) -> CoherenceError:
    return CoherenceError(
        f"Cannot write the index of the facts in {state.folder.parent}: {error.strerror or error}. "
        "Free some space, or point COHERENCE_CACHE elsewhere. The database is not harmed."
    )


def _keep(state: Mark, table: FactTable) -> Snapshot:
    for old in filter(Path.is_dir, state.folder.parent.iterdir()):
        shutil.rmtree(old, ignore_errors=True)
    draft = state.folder.with_name(uuid.uuid4().hex)
    try:
        write_snapshot(draft, table)
        move(draft, state.folder)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise _unwritable(state, error) from None
    snapshot = read_snapshot(state.folder)
    assert snapshot
    return snapshot
