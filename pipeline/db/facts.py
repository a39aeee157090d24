"""Loads and drops sources of facts, atomically.

A load is too large for one transaction, so facts are versioned. Each one that it adds, recounts or retires
(soft-deletes) is tagged with the next load number, and readers ignore those tags until a last transaction commits
that number. So what a killed load or drop leaves is invisible, and the next one cleans it up.
"""

import json
import logging
import uuid
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..linking.table import FactTable, Merged, TableBuilder, numbering
from ..runtime import progress
from . import bulk, origins, schema, server, versions
from .database import Database, Row, statement
from .schema import State

log = logging.getLogger("coherence")
STARTER_SOURCE = "starter"
_BATCH = 10_000
# For each source, its files by path: the hash of a file's bytes, and the sum of its facts' hashes.
_Manifest = dict[str, dict[str, tuple[str | None, int]]]


@dataclass(frozen=True)
class Writer:
    """A connection that holds the exclusive lock on the facts. Only the managed server has a lease."""

    database: Database
    cache: Path
    lease: server.Lease | None = None


@dataclass(frozen=True)
class SourceFile:
    """`path` is absolute, or the name of a release. `named` is whether the user chose `source`."""

    path: str
    hash: str | None
    source: str
    named: bool = False


class _Base(NamedTuple):
    """What a change starts from."""

    state: State
    table: FactTable
    sizes: dict[str, tuple[int, int]]
    manifest: _Manifest
    external_writes: str


def load(
    writer: Writer,
    files: Sequence[SourceFile],
    fill: Callable[[TableBuilder, Sequence[str]], object],
    mode: str | None = None,
    *,
    registries: dict[str, dict[str, str]] | None = None,
) -> list[tuple[str, int]]:
    """Store the files, which `fill` adds under the sources it is given. Returns each one's source and new rows.

    `mode` is `replace` or `append`. A load into a store that awaits its starter facts counts as loading them.
    `registries` receives each source's stored `NameRegistry` entries, and what `fill` adds to them is stored.
    """
    base = _begin(writer)
    files = _assign_sources(files, base.manifest)
    sources = [file.source for file in files]
    replaced = set(sources) if mode == "replace" else set()
    if replaced:
        _check_replaceable(files, base.manifest)
    registries = {} if registries is None else registries
    kept = [source for source in base.manifest if source not in replaced]
    for row in writer.database.read("knowledge/read_registries", sources=kept):
        registries[row["source"]] = json.loads(zlib.decompress(row["names"]))
    builder = TableBuilder(base.table)
    fill(builder, sources)
    compressed = {
        source: zlib.compress(json.dumps(registries[source]).encode()) if registries.get(source) else None
        for source in set(sources)
    }
    registries.clear()
    merged = builder.finish(replacing=bool(replaced))
    del builder  # Its dictionaries take more memory than the table.

    manifest = _updated_manifest(files, merged, base.manifest, mode)
    recorded: Row = {"files": json.dumps(manifest), "registries": compressed}
    retired = merged.unstated & merged.table.of_sources(replaced)
    changed = int((merged.added | merged.recounted | retired).sum())
    if changed or base.state.starter:
        table = merged.table.where(~retired) if retired.any() else merged.table
        number = base.state.loads + 1
        recorded |= {"load": number, "starter": base.state.starter, "retiring": bool(retired.any())}
        write = partial(_write_batches, writer.database, merged, retired, number, changed)
        _commit(writer, base, table, changed, "knowledge/commit_load", recorded, write)
    else:
        writer.database.write("knowledge/set_files", **recorded)
    return list(zip(sources, merged.new, strict=True))


def drop(writer: Writer, source: str) -> tuple[int, int]:
    """Remove a source, and return how many facts and aliases it had."""
    is_resumed = schema.state(writer.database).dropping == source
    base = _begin(writer)
    if source not in base.sizes:
        if is_resumed:
            return 0, 0
        known = ", ".join(sorted(base.sizes)) or "none"
        raise InputError(f"There is no source named {source!r}. Loaded sources: {known}.")
    del base.manifest[source]
    table = base.table.where(~base.table.of_sources({source}))
    recorded = {"source": source, "files": json.dumps(base.manifest)}
    _commit(writer, base, table, sum(base.sizes[source]), "knowledge/commit_drop", recorded)
    return base.sizes[source]


def create(home: server.Home, fill: Callable[[TableBuilder], object]) -> None:
    """Create a home's first store, with the starter facts imported before the server starts."""
    with server.locked(home):
        if home.live_store():
            return
        fill(builder := TableBuilder())
        table = builder.finish().table
        counts = int(table.entities().sum()), *table.counts()
        with server.rebuild(home) as staging:
            staging.run_importer(bulk.write_csv(table, staging.folder))
            with closing(Database(staging.start())) as database:
                schema.create(database, counts=counts, starter=False, knowledge=table.digest())


def between(database: Database, pairs: Sequence[tuple[str, str]]) -> list[Row]:
    """The facts between each two entities, in either direction."""
    return database.read("knowledge/between", pairs=pairs)


def _external_writes(database: Database) -> str:
    database.execute(statement("knowledge/create_tokens"))
    return versions.external_writes(database)


def _begin(writer: Writer) -> _Base:
    external_writes = _external_writes(writer.database)
    _clean_up(writer.database)
    facts = versions.current(writer.database, writer.cache)
    snapshot, recorded = facts.snapshot(), json.loads(facts.state.files)
    # Older releases recorded no files, and a user's Cypher may have emptied a source.
    manifest = {source: recorded.get(source, {}) for source in snapshot.sources}
    return _Base(facts.state, snapshot.table(), snapshot.sources, manifest, external_writes)


def _commit(
    writer: Writer,
    base: _Base,
    table: FactTable,
    changed: int,
    query: str,
    parameters: Row,
    write_batches: Callable[[], None] = lambda: None,
) -> None:
    """Make `table` the stored facts, by a bulk import or else by `write_batches`, and commit with `query`."""
    after = replace(base.state, revision=str(uuid.uuid4()), knowledge=table.digest())
    # Computed and not read back, so that another tool's edits meanwhile still show as a mismatch.
    counts = np.add(base.state.counts, [0, *np.subtract(table.counts(), base.table.counts())]).tolist()
    version = {"before": base.state.revision, "revision": after.revision, "knowledge": after.knowledge}

    def finish(database: Database) -> None:
        database.write(query, counts=counts, **version, **parameters)
        _clean_up(database)
        mark_current(base.external_writes if database is writer.database else _external_writes(database))

    with versions.preindex(writer.cache, after, table) as mark_current:
        if not bulk.rebuild(writer.database, writer.lease, base.state, base.table, table, changed, finish):
            write_batches()
            finish(writer.database)


def _write_batches(
    database: Database, merged: Merged, retired: NDArray[np.bool_], number: int, total: int
) -> None:
    table, aliases = merged.table, merged.table.are_aliases()
    database.write("knowledge/begin_load")
    with progress.bar("Storing", total=total, unit="fact") as advance:
        for batch in table.where(merged.added & ~aliases).batches(_BATCH):
            names = numbering()
            rows = [(source, names[a], predicate, names[b], n) for source, a, predicate, b, n in batch]
            database.write("knowledge/add_facts", names=list(names), rows=rows, load=number)
            advance(len(batch))
        for name, wanted in (
            ("add_aliases", merged.added & aliases),
            ("set_counts", merged.recounted & ~aliases),
            ("retire_facts", retired & ~aliases),
            ("retire_aliases", retired & aliases),
        ):
            for batch in table.where(wanted).batches(_BATCH):
                database.write(f"knowledge/{name}", rows=batch, load=number)
                advance(len(batch))


def _clean_up(database: Database) -> None:
    """Roll back an unfinished load, and delete dropped and retired facts and the entities left without any."""
    state = schema.state(database)
    if not state.loading and state.dropping is None:
        return
    steps = (
        ("find_hidden", "delete_facts"),
        ("find_uncommitted", "roll_back"),
        ("find_orphans", "delete_entities"),
    )
    with progress.bar("Removing", unit="item") as advance:
        for find, change in steps:
            rows = database.stream(f"knowledge/{find}", loads=state.loads, dropping=state.dropping)
            while batch := [row["id"] for row in islice(rows, _BATCH)]:
                database.write(f"knowledge/{change}", ids=batch)
                advance(len(batch))
    database.write("knowledge/end_cleanup")


def _assign_sources(files: Sequence[SourceFile], manifest: _Manifest) -> list[SourceFile]:
    """The files, each with a source that the user named or that no other file has."""
    hashes = {source: {path: hash for path, (hash, _) in held.items()} for source, held in manifest.items()}
    hashes.setdefault(STARTER_SOURCE, {}).setdefault(STARTER_SOURCE, None)
    assigned = []
    for file in files:
        source = file.source if file.named else _free_source(file, hashes)
        hashes.setdefault(source, {})[file.path] = file.hash
        assigned.append(replace(file, source=source))
    return assigned


def _free_source(file: SourceFile, hashes: dict[str, dict[str, str | None]]) -> str:
    def is_own(name: str) -> bool:
        held = hashes.get(name, {}).items()
        return any(path == file.path or _has_moved(path, hash, file) for path, hash in held)

    names = list(origins.names(file.source, file.path))
    if own := next(filter(is_own, names), None):
        return own
    free = next((name for name in names if not hashes.get(name)), file.path)
    if free != file.source:
        log.warning(
            "The source %r holds %s, so this file is loaded as %r. If it was to take the other's place, "
            "drop %r and load it with `--source %s --replace`.",
            *(file.source, min(hashes[file.source]), free, free, file.source),
        )
    return free


def _has_moved(path: str, hash: str | None, file: SourceFile) -> bool:
    return hash is not None and hash == file.hash and origins.is_gone(path)


def _check_replaceable(files: Sequence[SourceFile], manifest: _Manifest) -> None:
    """A fact does not say which file it came from, so one file of several cannot be replaced alone."""
    for file in files:
        held = manifest.get(file.source, {})
        others = held.keys() - {other.path for other in files if other.source == file.source}
        if file.path in held and others:
            raise InputError(
                f"The source {file.source!r} also holds the facts of {', '.join(sorted(others))}, which --replace "
                "would remove. Give all of its files, or drop the source first. Nothing was changed."
            )


def _updated_manifest(
    files: Sequence[SourceFile], merged: Merged, old: _Manifest, mode: str | None
) -> _Manifest:
    """The manifest after the load. With no `mode`, a changed file that has lost facts is refused."""
    new: _Manifest = old | {file.source: {} for file in files if mode == "replace"}
    table, hashes = merged.table, merged.table.row_hashes()
    for file, rows in zip(files, merged.files, strict=True):
        others = new.get(file.source, {}).items()
        new[file.source] = {path: entry for path, entry in others if not _has_moved(path, entry[0], file)}
        new[file.source][file.path] = file.hash, int(hashes[rows].sum())
        if mode or not (missing := merged.unstated & table.of_sources({file.source})).any():
            continue
        held, kept = old.get(file.source, {}), rows[~merged.added[rows]]
        if file.path in held:
            old_hash, old_sum = held[file.path]
            # Unless its old facts are all there, their hashes do not add up to the old sum.
            has_lost = (old_hash != file.hash or not file.hash) and int(hashes[kept].sum()) != old_sum
        else:
            has_lost = not held and (len(kept) > 0 or not file.named)
        if has_lost:
            [(_, subject, predicate, other, _)] = next(table.where(missing).batches(1))
            raise InputError(
                f"{file.path} lacks {missing.sum():,} fact(s) of the source {file.source!r}, such as “{subject}, "
                f"{predicate or 'alias'}, {other}”. Add --replace to remove them, --append to keep them, or "
                "--source to give the file a source of its own. Nothing was changed."
            )
        if file.path not in held:
            log.info("The source %r keeps its earlier facts too. --replace would remove them.", file.source)
    return new
