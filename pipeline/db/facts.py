"""Loading and dropping facts, so that a change is seen whole or not at all.

A load marks the facts that it adds, recounts or retires with a number one above the last committed load's, and the
marks count only once a final transaction raises that. What a killed load or drop leaves is hidden, and the next
one removes it.
"""

import json
import uuid
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..linking.table import FactTable, Merged, TableBuilder
from ..runtime import progress
from . import bulk, schema, server, sources, versions
from .database import Database, Row, statement
from .schema import State

_BATCH = 10_000


@dataclass(frozen=True)
class Turn:
    """The sole right to change the facts. Only the managed server has a lease."""

    database: Database
    cache: Path
    lease: server.Lease | None = None


def _other_writes(database: Database) -> str:
    database.execute(statement("knowledge/create_tokens"))
    return versions.other_writes(database)


def _present(turn: Turn) -> tuple[State, FactTable, dict[str, tuple[int, int]], sources.Loaded]:
    _tidy(turn.database)
    facts = versions.current(turn.database, turn.cache)
    sizes = facts.snapshot().sources
    return facts.state, facts.snapshot().table(), sizes, sources.loaded(facts.state.files, sizes)


def _next(before: State, facts: int, aliases: int) -> State:
    """The state after gaining so many. It is counted, not read, so that others' edits meanwhile still show."""
    counts = before.counts[0], before.counts[1] + facts, before.counts[2] + aliases
    return replace(before, revision=str(uuid.uuid4()), counts=counts)


def _commit(before: State, after: State, table: FactTable, loaded: sources.Loaded) -> Row:
    revisions = {"before": before.revision, "revision": after.revision}
    return revisions | {"counts": after.counts, "knowledge": table.digest(), "files": json.dumps(loaded)}


def load(
    turn: Turn,
    files: Sequence[sources.File],
    fill: Callable[[TableBuilder, Sequence[str]], object],
    mode: str | None = None,
    *,
    starter: bool = False,
    owners: dict[str, dict[str, str]] | None = None,
) -> list[tuple[str, int]]:
    """Store the files, which `fill` adds under the sources it is given. Returns each one's source and new rows.

    `mode` is `replace` or `append`. With `starter`, this is the load that a new managed database is owed once.
    `owners` is given each source's stored `kb_loaders.model.Owners`, and what `fill` adds to it is stored.
    """
    if starter and not schema.state(turn.database).starter:
        return []
    others = _other_writes(turn.database)
    before, old, _, loaded = _present(turn)
    files = sources.placed(files, loaded)
    if mode == "replace":
        sources.check_replaceable(files, loaded)
    builder, names = TableBuilder(old), [file.source for file in files]
    owners = {} if owners is None else owners
    kept = [source for source in loaded if mode != "replace" or source not in names]
    for row in turn.database.read("knowledge/read_owners", sources=kept):
        owners[row["source"]] = json.loads(zlib.decompress(row["names"]))
    fill(builder, names)
    packed = {
        name: zlib.compress(json.dumps(owners[name]).encode()) if owners.get(name) else None
        for name in set(names)
    }
    owners.clear()
    merged = builder.finish(replacing=mode == "replace")
    del builder
    loaded, results = sources.recorded(files, merged, loaded, mode), list(zip(names, merged.new, strict=True))
    retired = np.zeros(len(merged.table), bool)
    for name in set(names) if mode == "replace" else ():
        retired |= merged.unstated & merged.table.of_source(name)
    changed = int((merged.added | merged.recounted | retired).sum())
    if not changed and not starter:
        turn.database.write("knowledge/note_files", files=json.dumps(loaded), owners=packed)
        return results
    table = merged.table.where(~retired) if retired.any() else merged.table
    aliases = int(table.are_aliases().sum() - old.are_aliases().sum())
    after = replace(_next(before, len(table) - len(old) - aliases, aliases), loads=before.loads + 1)
    commit = _commit(before, after, table, loaded) | {"load": after.loads, "starter": starter}

    def finish(database: Database) -> None:
        database.write("knowledge/commit_load", owners=packed, retiring=bool(retired.any()), **commit)
        _tidy(database)
        confirm(others if database is turn.database else _other_writes(database))

    with versions.coming(turn.cache, after, table) as confirm:
        if not bulk.rebuild(turn.database, turn.lease, before, old, table, changed, finish):
            _write(turn.database, merged, retired, after.loads)
            finish(turn.database)
    return results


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
            first = State(
                id=str(uuid.uuid4()), revision=str(uuid.uuid4()), counts=counts, knowledge=table.digest()
            )
            indexed = pool.submit(stack.enter_context, versions.coming(cache, first, table))
            staging.run_importer(bulk.write_csv(table, staging.folder))
            with closing(Database(staging.start())) as database:
                schema.create(database, first)
            indexed.result()


def _write(database: Database, merged: Merged, retired: NDArray[np.bool_], number: int) -> None:
    table, aliases = merged.table, merged.table.are_aliases()
    database.write("knowledge/begin_load")
    total = int((merged.added | merged.recounted | retired).sum())
    with progress.bar("Storing", total=total, unit="fact") as advance:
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
            ("raise_counts", merged.recounted & ~aliases),
            ("retire_facts", retired & ~aliases),
            ("retire_aliases", retired & aliases),
        ):
            for batch in table.where(wanted).batches(_BATCH):
                database.write(f"knowledge/{name}", rows=batch, load=number)
                advance(len(batch))


def drop(turn: Turn, source: str) -> tuple[int, int]:
    """Remove a source, and return how many facts and aliases it had."""
    resumed = schema.state(turn.database).dropping == source
    others = _other_writes(turn.database)
    before, old, sizes, loaded = _present(turn)
    if source not in sizes:
        if resumed:
            return 0, 0
        known = ", ".join(sorted(sizes)) or "none"
        raise InputError(f"There is no source named {source!r}. Loaded sources: {known}.")
    facts, aliases = sizes[source]
    del loaded[source]
    table, after = old.where(~old.of_source(source)), _next(before, -facts, -aliases)

    def finish(database: Database) -> None:
        database.write("knowledge/begin_drop", source=source, **_commit(before, after, table, loaded))
        _tidy(database)
        confirm(others if database is turn.database else _other_writes(database))

    with versions.coming(turn.cache, after, table) as confirm:
        if not bulk.rebuild(turn.database, turn.lease, before, old, table, facts + aliases, finish):
            finish(turn.database)
    return facts, aliases


def _tidy(database: Database) -> None:
    """Undo an unfinished load, delete dropped and retired facts, and then the entities that are left with none."""
    state = schema.state(database)
    if not state.loading and state.dropping is None:
        return
    steps = (
        ("find_hidden", "delete_facts"),
        ("find_marked", "unmark"),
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
