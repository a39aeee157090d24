"""Loading and dropping facts, so that a change is seen whole or not at all.

A load writes its facts with a number one above the last committed load's, and they count only once a final
transaction raises that. What a killed load or drop leaves behind is hidden, and the next one removes it.
"""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from .. import progress, server
from ..errors import InputError
from ..knowledge.table import FactTable, Merged, TableBuilder
from . import bulk, schema, versions
from .database import Database, Row
from .schema import State

_BATCH = 10_000


@dataclass(frozen=True)
class Turn:
    """The sole right to change the facts. Only the managed server has a lease."""

    database: Database
    cache: Path
    lease: server.Lease | None = None


def _present(turn: Turn) -> tuple[State, FactTable, dict[str, tuple[int, int]]]:
    _tidy(turn.database)
    facts = versions.current(turn.database, turn.cache)
    return facts.state, facts.snapshot().table(), facts.snapshot().sources


def _next(before: State, facts: int, aliases: int) -> State:
    """The state after gaining so many. It is counted, not read, so that others' edits meanwhile still show."""
    counts = before.counts[0], before.counts[1] + facts, before.counts[2] + aliases
    return replace(before, revision=str(uuid.uuid4()), counts=counts)


def _commit(before: State, after: State) -> Row:
    return {"before": before.revision, "revision": after.revision, "counts": after.counts}


def load(turn: Turn, fill: Callable[[TableBuilder], object], *, starter: bool = False) -> list[int]:
    """Store the files that `fill` adds to the builder, and return how many new rows each brought.

    With `starter`, this is the load that a new managed database is owed, and it happens only once.
    """
    if starter and not schema.state(turn.database).starter:
        return []
    before, old, _ = _present(turn)
    builder = TableBuilder(old)
    fill(builder)
    merged = builder.finish()
    del builder
    changed = int(merged.added.sum() + merged.raised.sum())
    if not changed and not starter:
        return merged.new
    aliases = int((merged.added & merged.table.are_aliases()).sum())
    after = replace(_next(before, int(merged.added.sum()) - aliases, aliases), loads=before.loads + 1)
    commit = _commit(before, after) | {"load": after.loads, "starter": starter}

    def finish(database: Database) -> None:
        database.write("knowledge/commit_load", **commit)

    with versions.coming(turn.cache, after, merged.table):
        if not bulk.rebuild(turn.database, turn.lease, before, old, merged.table, changed, finish):
            _write(turn.database, merged, after.loads)
            finish(turn.database)
    return merged.new


def create(home: server.Home, cache: Path, fill: Callable[[TableBuilder], object]) -> None:
    """Give a home that has no store its first, with the starter facts imported before the server starts."""
    with server.locked(home):
        if home.live_store():
            return
        with server.rebuild(home) as staging, ExitStack() as stack, ThreadPoolExecutor(1) as pool:
            builder = TableBuilder()
            fill(builder)
            table = builder.finish().table
            aliases = int(table.are_aliases().sum())
            counts = int(table.entities().sum()), len(table) - aliases, aliases
            first = State(id=str(uuid.uuid4()), revision=str(uuid.uuid4()), counts=counts)
            indexed = pool.submit(stack.enter_context, versions.coming(cache, first, table))
            staging.run_importer(bulk.write_csv(table, staging.folder))
            with closing(Database(staging.start())) as database:
                schema.create(database, first)
            indexed.result()


def _write(database: Database, merged: Merged, number: int) -> None:
    table, aliases = merged.table, merged.table.are_aliases()
    database.write("knowledge/begin_load")
    with progress.bar("Storing", total=int((merged.added | merged.raised).sum()), unit="fact") as advance:
        for batch in table.where(merged.added & ~aliases).batches(_BATCH):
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
        for name, wanted in (
            ("add_aliases", merged.added & aliases),
            ("raise_counts", merged.raised & ~aliases),
        ):
            for batch in table.where(wanted).batches(_BATCH):
                database.write(f"knowledge/{name}", rows=batch, load=number)
                advance(len(batch))


def drop(turn: Turn, source: str) -> tuple[int, int]:
    """Remove a source, and return how many facts and aliases it had."""
    resumed = schema.state(turn.database).dropping == source
    before, old, sources = _present(turn)
    if source not in sources:
        if resumed:
            return 0, 0
        known = ", ".join(sorted(sources)) or "none"
        raise InputError(f"There is no source named {source!r}. Loaded sources: {known}.")
    facts, aliases = sources[source]
    table, after = old.where(~old.of_source(source)), _next(before, -facts, -aliases)

    def finish(database: Database) -> None:
        database.write("knowledge/begin_drop", source=source, **_commit(before, after))
        _tidy(database)

    with versions.coming(turn.cache, after, table):
        if not bulk.rebuild(turn.database, turn.lease, before, old, table, facts + aliases, finish):
            finish(turn.database)
    return facts, aliases


def _tidy(database: Database) -> None:
    """Undo an unfinished load, delete a dropped source, and delete the entities that are left with no facts."""
    state = schema.state(database)
    if not state.loading and state.dropping is None:
        return
    steps = (
        ("find_hidden", "delete_facts"),
        ("find_raised", "lower_counts"),
        ("find_orphans", "delete_entities"),
    )
    with progress.bar("Removing", unit="item") as advance:
        for find, change in steps:
            rows = database.stream(f"knowledge/{find}", loads=state.loads, dropping=state.dropping)
            while batch := [row["id"] for row in islice(rows, _BATCH)]:
                database.write(f"knowledge/{change}", ids=batch)
                advance(len(batch))
    database.write("knowledge/end_tidy")


def between(database: Database, pairs: Sequence[tuple[str, str]]) -> list[Row]:
    """The facts between each two entities, in either direction."""
    return database.read("knowledge/between", pairs=pairs)
