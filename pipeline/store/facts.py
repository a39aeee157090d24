"""Loading and dropping facts, so that a change is seen whole or not at all.

A load writes its facts with a number one above the last committed load's, and they count only once a final
transaction raises that. What a killed load or drop leaves behind is hidden, and the next one removes it.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from .. import progress, server
from ..errors import InputError
from ..knowledge.table import Merged, TableBuilder
from . import bulk, mirror
from .database import Database, Row, Transaction

_BATCH = 10_000


@contextmanager
def _changing(database: Database) -> Iterator[None]:
    """One load or drop at a time. A bulk load restarts the managed server, so its lock is not kept in it."""
    if database.connection.managed:
        with server.changing_knowledge():
            database.reconnect()
            _tidy(database)
            yield
    else:
        with database.holding("knowledge/lock"):
            _tidy(database)
            yield


def load(database: Database, fill: Callable[[TableBuilder], object], *, starter: bool = False) -> list[int]:
    """Store the files that `fill` adds to the builder, and return how many new rows each brought.

    With `starter`, this is the load that a new managed database is owed, and it happens only once.
    """
    with _changing(database):
        if starter and not database.state()["starter"]:
            return []
        snapshot, before = mirror.current(database)
        builder = TableBuilder(snapshot.table())
        fill(builder)
        merged = builder.finish()
        del builder
        changed = int(merged.added.sum() + merged.raised.sum())
        if not changed and not starter:
            return merged.new
        if not bulk.rebuild(database, merged.table, before, changed, {"starter": False} if starter else {}):
            after = replace(before, revision=str(uuid.uuid4()))
            _write(database, merged, after.revision, starter=starter)
            mirror.keep(after, merged.table)
        return merged.new


def _write(database: Database, merged: Merged, revision: str, *, starter: bool) -> None:
    table, number = merged.table, database.state()["loads"] + 1
    database.write("knowledge/begin_load")
    with progress.bar("Storing", total=int(merged.added.sum()), unit="fact") as advance:
        for batch in table.where(merged.added & ~table.are_aliases()).batches(_BATCH):
            places: dict[str, int] = {}
            rows = [
                (
                    source,
                    places.setdefault(a, len(places)),
                    predicate,
                    places.setdefault(b, len(places)),
                    count,
                )
                for source, a, predicate, b, count in batch
            ]
            database.write("knowledge/add_facts", names=list(places), rows=rows, load=number)
            advance(len(batch))
        for batch in table.where(merged.added & table.are_aliases()).batches(_BATCH):
            database.write("knowledge/add_aliases", rows=batch, load=number)
            advance(len(batch))

    def commit(transaction: Transaction) -> None:
        for batch in table.where(merged.raised & ~table.are_aliases()).batches(_BATCH):
            transaction.run("knowledge/raise_counts", rows=batch)
        transaction.run("knowledge/commit_load", load=number, revision=revision, starter=starter)

    database.atomically(commit)


def drop(database: Database, source: str) -> tuple[int, int]:
    """Remove a source, and return how many facts and aliases it had."""
    resumed = database.state().get("dropping") == source
    with _changing(database):
        snapshot, before = mirror.current(database)
        if source not in snapshot.sources:
            if resumed:
                return 0, 0
            known = ", ".join(sorted(snapshot.sources)) or "none"
            raise InputError(f"There is no source named {source!r}. Loaded sources: {known}.")
        table = snapshot.table()
        table = table.where(~table.of_source(source))
        size = sum(snapshot.sources[source])
        if not bulk.rebuild(database, table, before, size, {"dropping": source}):
            after = replace(before, revision=str(uuid.uuid4()))
            database.write("knowledge/begin_drop", source=source, revision=after.revision)
            mirror.keep(after, table)
        _tidy(database)
        return snapshot.sources[source]


def _tidy(database: Database) -> None:
    """Delete the hidden facts, and the entities that are left with none."""
    state = database.state()
    if not state.get("loading") and state.get("dropping") is None:
        return
    hidden = {"loads": state["loads"], "dropping": state.get("dropping")}
    with progress.bar("Removing", unit="item") as advance:
        for find, delete in ("find_hidden", "delete_facts"), ("find_orphans", "delete_entities"):
            ids = (row["id"] for row in database.stream(f"knowledge/{find}", **hidden))
            while batch := list(islice(ids, _BATCH)):
                database.write(f"knowledge/{delete}", ids=batch)
                advance(len(batch))
    database.write("knowledge/end_tidy")


def between(database: Database, pairs: Sequence[tuple[str, str]]) -> list[Row]:
    """The facts between each two entities, in either direction."""
    return database.read("knowledge/between", pairs=pairs)
