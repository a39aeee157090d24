"""Caches versions of the facts on disk, with their link index, so that linking needs no query.

A version's folder is named by a hash of its facts. A small base is read from Neo4j each time, a large one
only after a new revision or another tool's write. A folder stays while any process pins it.
"""

import base64
import json
import logging
import re
import shutil
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import CoherenceError, DatabaseError
from ..linking.index import LAYOUT, LinkIndex
from ..linking.table import SOURCE, FactTable, TableBuilder, text_hash
from ..runtime import files, progress
from . import schema
from .database import Database, ReadOnlyError, statement
from .schema import State
from .server import locks

log = logging.getLogger("coherence")
# Facts and aliases: twice the starter's. Reading this many takes a third of a second.
SMALL = 60_000
# An edit in place changes no state, so a cached version is checked again after this long.
_FRESH_SECONDS = 30
# Indexing this many takes a few seconds.
_SLOW_TO_INDEX = 200_000
# Inside a bookmark, in PackStream: the database's id, and the number of its last transaction.
_BOOKMARK = re.compile(rb"\x91\xcc\x10(.{16})[\xc8-\xcb]?(.{1,8})\x90", re.DOTALL)
_INDEX_ARRAYS = [field.name for field in fields(LinkIndex)]


@dataclass(frozen=True)
class Snapshot:
    """A fact table and its link index, memory-mapped from a folder. The index holds the table's strings."""

    digest: str
    sources: dict[str, tuple[int, int]]  # facts and aliases
    index: LinkIndex
    _source_order: list[str]
    _rows: NDArray[Any]

    def table(self) -> FactTable:
        names = _unpack(self.index.name_bytes, self.index.name_starts)
        predicates = _unpack(self.index.role_bytes, self.index.role_starts)
        return FactTable(self._source_order, names, predicates, self._rows)


def _unpack(data: NDArray[Any], starts: NDArray[Any]) -> list[str]:
    joined = data.tobytes()
    return [joined[start:end].decode() for start, end in pairwise(starts.tolist())]


def write_snapshot(folder: Path, table: FactTable) -> None:
    folder.mkdir(mode=0o700)
    index = LinkIndex.build(table)
    arrays = {name: getattr(index, name) for name in _INDEX_ARRAYS}
    for name, values in (arrays | {"rows": table.rows}).items():
        np.save(folder / f"{name}.npy", values)
    about = {"digest": table.digest(), "sources": _source_sizes(table), "files": _file_stats(folder)}
    (folder / "about.json").write_text(json.dumps(about))


def _source_sizes(table: FactTable) -> list[tuple[str, int, int]]:
    size = len(table.sources)
    aliases = np.bincount(table.rows[SOURCE][table.are_aliases()], minlength=size)
    facts = np.bincount(table.rows[SOURCE], minlength=size) - aliases
    return list(zip(table.sources, facts.tolist(), aliases.tolist(), strict=True))


def fingerprint(table: FactTable) -> str:
    """A version's name: the index's layout, and a hash of the facts and of each source's share of them."""
    sources = sorted(row for row in _source_sizes(table) if any(row[1:]))
    return f"{LAYOUT}-{table.digest()}{text_hash(json.dumps(sources)):016x}"


def _file_stats(folder: Path) -> dict[str, list[int]]:
    """Enough to tell that a file has been written to, without reading it."""
    found = {file.name: file.stat() for file in folder.glob("*.npy")}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in found.items()}


def read_snapshot(folder: Path) -> Snapshot | None:
    """None if the folder is missing or damaged."""
    try:
        about = json.loads((folder / "about.json").read_text())
        if about["files"] != _file_stats(folder):
            return None
        rows, *arrays = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ("rows", *_INDEX_ARRAYS)
        )
    except (OSError, ValueError, EOFError, KeyError, TypeError):
        return None
    sources = {name: (facts, aliases) for name, facts, aliases in about["sources"] if facts or aliases}
    order = [name for name, _, _ in about["sources"]]
    return Snapshot(about["digest"], sources, LinkIndex(*arrays), order, rows)


@dataclass(eq=False)
class Facts:
    """One version of the facts. It pickles as a reference, which is valid while the original lives."""

    digest: str
    count: int
    state: State
    folder: Path
    _database: Database
    _snapshot: Snapshot | None = field(repr=False)
    read_at: float = field(default_factory=time.monotonic)

    def is_current(self, state: State) -> bool:
        return self.state == state and time.monotonic() - self.read_at < _FRESH_SECONDS

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_snapshot": None}

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self._snapshot = read_snapshot(self.folder) or self._fetch()
        return self._snapshot

    def _fetch(self) -> Snapshot:
        """On another machine. Later loads can be told apart and left out, but a drop is final."""

        def read() -> FactTable:
            with closing(self._database):
                table = read_table(self._database, self.state)
            if table.digest() != self.digest:
                raise DatabaseError(
                    "Facts were dropped or edited before a worker had read them. Run it again."
                )
            return table

        cache = _Cache(files.cache(), self.state)
        weakref.finalize(self, cache.pin(self.folder.name).release)
        return cache.get_or_build(self.folder.name, read)


class _Cache:
    """The folder of one database's versions."""

    def __init__(self, cache: Path, state: State) -> None:
        self.folder = cache / "knowledge" / str(uuid.UUID(state.id))

    @contextmanager
    def _locked(self, name: str, activity: str) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)  # Format 1 left it open to all.
            with locks.holding(self.folder / name, activity):
                yield
        except OSError as error:
            raise CoherenceError(
                f"Cannot write the index of the facts in {self.folder}: {error.strerror or error}. "
                "Free some space, or point COHERENCE_CACHE elsewhere. The database is not harmed."
            ) from None

    def pin(self, name: str) -> locks.Pin:
        """Keep a version from being evicted."""
        with self._locked("claims", "removing an old index of the facts"):
            return locks.Pin(self.folder, f"{name}.")

    def mark_current(self, name: str, state: State, writes: str) -> None:
        """Record that a version is what the database holds at this state and count of `external_writes`."""
        with suppress(OSError):
            (self.folder / name / "confirmed").write_text(_key(state, writes))

    def find_current(self, state: State, writes: str) -> str | None:
        for mark in self.folder.glob("*/confirmed"):
            with suppress(OSError):
                if mark.read_text() == _key(state, writes) and read_snapshot(mark.parent):
                    return mark.parent.name
        return None

    def evict(self) -> None:
        with self._locked("lock", "indexing the facts"):
            self._delete_unpinned()

    def _delete_unpinned(self) -> None:
        with self._locked("claims", "removing an old index of the facts"):
            pinned = {pin.name.partition(".")[0] for pin in locks.held_pins(self.folder)}
            for old in self.folder.iterdir():
                if old.is_dir() and old.name not in pinned:
                    shutil.rmtree(old, ignore_errors=True)

    def get_or_build(self, name: str, read: Callable[[], FactTable]) -> Snapshot:
        """A version that the caller has pinned. Of several processes that miss it, one builds it."""
        folder, temporary = self.folder / name, self.folder / uuid.uuid4().hex
        with self._locked("lock", "indexing the facts"):
            if snapshot := read_snapshot(folder):
                return snapshot
            if len(table := read()) >= _SLOW_TO_INDEX:
                log.info("Indexing %s facts and aliases.", f"{len(table):,}")
            self._delete_unpinned()
            shutil.rmtree(folder, ignore_errors=True)  # A damaged one.
            try:
                write_snapshot(temporary, table)
                files.move(temporary, folder)
            finally:
                shutil.rmtree(temporary, ignore_errors=True)
        snapshot = read_snapshot(folder)
        assert snapshot
        return snapshot


def _key(state: State, writes: str) -> str:
    # The digest tells a restored backup from the discarded history, whose transactions had the same numbers.
    return f"{LAYOUT} {state.revision} {state.knowledge} {writes}"


def external_writes(database: Database) -> str:
    """A value that changes with each transaction of another tool.

    Neo4j numbers all its transactions, and ours count themselves in the store, so it is the difference.
    """
    before = None
    for _ in range(20):
        with database.session(write=False) as session:
            [ours] = session.run(statement("knowledge/writes")).value()
            bookmark = "".join(sorted(session.last_bookmarks().raw_values))
        # A session waits for the last one's bookmark. If that is still the latest, `ours` belongs with it.
        if bookmark == before:
            with suppress(ValueError):
                if found := _BOOKMARK.fullmatch(base64.b64decode(bookmark.removeprefix("FB:"))):
                    return f"{found[1].hex()} {int.from_bytes(found[2], 'big') - ours}"
            return bookmark  # Of a form that we do not know, so our own writes change it too.
        before = bookmark
    return uuid.uuid4().hex


def _is_small(state: State) -> bool:
    return sum(state.counts[1:]) <= SMALL or not state.revision


def current(database: Database, cache: Path, known: Facts | None = None) -> Facts:
    """The facts as they are in Neo4j now, which is `known` if nothing has changed."""
    while True:
        state = schema.state(database)
        if known and known.is_current(state):
            return known
        if state.edited and state.ready:
            with suppress(ReadOnlyError):
                database.write("knowledge/record_edit")
                state = schema.state(database)
        versions = _Cache(cache, state)
        writes = None if _is_small(state) else external_writes(database)
        if facts := _open(database, versions, state, writes):
            break
    if state.ready and state.knowledge != facts.digest:
        with suppress(ReadOnlyError):
            database.write("knowledge/set_digest", revision=state.revision, knowledge=facts.digest)
            state = replace(state, knowledge=facts.digest)
    if writes:
        versions.mark_current(facts.folder.name, state, writes)
    if known and (known.state, known.folder) == (state, facts.folder):
        known.read_at = facts.read_at
        return known
    return facts


def _open(database: Database, versions: _Cache, state: State, writes: str | None) -> Facts | None:
    """None if the facts changed while they were being read, or their version was evicted."""
    table = None
    if not (name := writes and versions.find_current(state, writes)):
        name = fingerprint(table := read_table(database, state))
    with ExitStack() as stack:
        stack.callback(versions.pin(name).release)
        if not (snapshot := read_snapshot(versions.folder / name)):
            if table is None or schema.state(database) != state:
                return None
            snapshot = versions.get_or_build(name, lambda: table)
        count = sum(facts for facts, _ in snapshot.sources.values())
        facts = Facts(snapshot.digest, count, state, versions.folder / name, database, snapshot)
        weakref.finalize(facts, stack.pop_all().close)
        return facts


@contextmanager
def preindex(cache: Path, state: State, table: FactTable) -> Iterator[Callable[[str], None]]:
    """Index the version that the block will commit as `state`, so that no command has to read it back.

    The block calls what is yielded with `external_writes` as it was when the facts were last known.
    """
    versions, name = _Cache(cache, state), fingerprint(table)
    pin = versions.pin(name)
    try:
        versions.get_or_build(name, lambda: table)
        yield partial(versions.mark_current, name, state)
        versions.evict()
    finally:
        pin.release()


def read_table(database: Database, state: State) -> FactTable:
    visible = {"loads": state.loads, "dropping": state.dropping}

    def rows() -> Iterator[Any]:
        if _is_small(state):
            # As one value, which the driver reads five times as fast as so many records.
            query = statement("knowledge/read_at_once").replace("/* read */", statement("knowledge/read"))
            with database.session(write=False) as session:
                yield from session.run(query, visible).value()[0]
            return
        with progress.bar("Reading facts from Neo4j", total=sum(state.counts[1:]), unit="fact") as advance:
            for number, row in enumerate(database.stream("knowledge/read", **visible), 1):
                if number % 10_000 == 0:
                    advance(10_000)
                yield row

    def attempt() -> FactTable:
        builder = TableBuilder()
        builder.add_stored(rows())
        return builder.finish().table

    return database.retried(attempt)
