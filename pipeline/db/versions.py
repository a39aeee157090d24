"""Versions of the facts in Neo4j, each kept in the cache folder so that linking needs no query.

A folder is named by a hash of its facts. A small base is read afresh. A large one is read only if its revision has
changed, or another tool has written to the database. A folder stays for as long as any process has a claim on it.
"""

import base64
import logging
import re
import shutil
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from neo4j import Record

from ..errors import CoherenceError, DatabaseError
from ..linking.index import LAYOUT
from ..linking.snapshot import Snapshot, fingerprint, read_snapshot, write_snapshot
from ..linking.table import FactTable, TableBuilder
from ..runtime import files, progress
from ..runtime.files import move
from . import schema
from .database import Database, ReadOnlyError, statement
from .schema import State
from .server import locks

log = logging.getLogger("coherence")
# Facts and aliases: the starter's, and as many again. Reading this many takes a third of a second.
SMALL = 60_000
# An edit in place changes no state, so whoever keeps the facts looks for one after this long.
_FRESH_SECONDS = 30
# Indexing this many takes a few seconds.
_SLOW_TO_INDEX = 200_000
# Inside a bookmark, in PackStream: the database's id, and the number of its last transaction.
_BOOKMARK = re.compile(rb"\x91\xcc\x10(.{16})[\xc8-\xcb]?(.{1,8})\x90", re.DOTALL)


@dataclass(eq=False)
class Facts:
    """One version of the facts. It pickles as a reference, which is good while the original lives."""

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
            self._snapshot = read_snapshot(self.folder) or self._fetched()
        return self._snapshot

    def _fetched(self) -> Snapshot:
        """On another machine. Later loads can be told apart and left out, but a drop is final."""
        shelf = _Shelf(files.cache(), self.state)
        weakref.finalize(self, shelf.claim(self.folder.name).release)
        with shelf.building(), closing(self._database):
            if snapshot := read_snapshot(shelf.folder / self.folder.name):
                return snapshot
            table = read_table(self._database, self.state)
            if table.digest() != self.digest:
                raise DatabaseError(
                    "Facts were dropped or edited before a worker had read them. Run it again."
                )
            return shelf.add(self.folder.name, table)


class _Shelf:
    """The folder of one database's versions."""

    def __init__(self, cache: Path, state: State) -> None:
        self.folder = cache / "knowledge" / str(uuid.UUID(state.id))

    @contextmanager
    def _locked(self, name: str, doing: str) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)  # Format 1 left it open to all.
            with locks.holding(self.folder / name, doing):
                yield
        except OSError as error:
            raise CoherenceError(
                f"Cannot write the index of the facts in {self.folder}: {error.strerror or error}. "
                "Free some space, or point COHERENCE_CACHE elsewhere. The database is not harmed."
            ) from None

    def claim(self, name: str) -> locks.Pin:
        with self._locked("claims", "removing an old index of the facts"):
            return locks.Pin(self.folder, f"{name}.")

    @contextmanager
    def building(self) -> Iterator[None]:
        with self._locked("lock", "indexing the facts"):
            yield

    def confirm(self, name: str, state: State, others: str) -> None:
        """Note that a version is what the database holds in this state."""
        with suppress(OSError):
            (self.folder / name / "confirmed").write_text(_key(state, others))

    def confirmed(self, state: State, others: str) -> str | None:
        for note in self.folder.glob("*/confirmed"):
            with suppress(OSError):
                if note.read_text() == _key(state, others):
                    return note.parent.name
        return None

    def sweep(self) -> None:
        """Inside `building`, delete what nobody claims."""
        with self._locked("claims", "removing an old index of the facts"):
            claimed = {claim.name.partition(".")[0] for claim in locks.live(self.folder.glob("*.lock"))}
            for old in self.folder.iterdir():
                if old.is_dir() and old.name not in claimed:
                    shutil.rmtree(old, ignore_errors=True)

    def add(self, name: str, table: FactTable) -> Snapshot:
        """Inside `building`, index a version that the caller claims."""
        if len(table) >= _SLOW_TO_INDEX:
            log.info("Indexing %s facts and aliases.", f"{len(table):,}")
        self.sweep()
        shutil.rmtree(self.folder / name, ignore_errors=True)  # A damaged one.
        draft = self.folder / uuid.uuid4().hex
        try:
            write_snapshot(draft, table)
            move(draft, self.folder / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        snapshot = read_snapshot(self.folder / name)
        assert snapshot
        return snapshot


def _name(table: FactTable) -> str:
    return f"{LAYOUT}-{fingerprint(table)}"


def _key(state: State, others: str) -> str:
    # The digest tells a restored backup from the discarded history, whose transactions had the same numbers.
    return f"{LAYOUT} {state.revision} {state.knowledge} {others}"


def other_writes(database: Database) -> str:
    """A value that changes with each transaction that is not ours.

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
                database.write("knowledge/note_edit")
                state = schema.state(database)
        shelf, others = _Shelf(cache, state), None if _is_small(state) else other_writes(database)
        if facts := _opened(database, shelf, state, others):
            if state.ready and state.knowledge != facts.digest:
                with suppress(ReadOnlyError):
                    database.write("knowledge/note_digest", revision=state.revision, knowledge=facts.digest)
                    state = replace(state, knowledge=facts.digest)
            if others:
                shelf.confirm(facts.folder.name, state, others)
            if known and (known.state, known.folder) == (state, facts.folder):
                known.read_at = facts.read_at
                return known
            return facts


def _opened(database: Database, shelf: _Shelf, state: State, others: str | None) -> Facts | None:
    """None if the facts changed while they were being read."""
    table = None
    if not (name := others and shelf.confirmed(state, others)):
        name = _name(table := read_table(database, state))
    claim = shelf.claim(name)
    try:
        snapshot = read_snapshot(shelf.folder / name)
        if snapshot is None:
            with shelf.building():
                snapshot = read_snapshot(shelf.folder / name)
                if snapshot is None and table is None:
                    shutil.rmtree(shelf.folder / name, ignore_errors=True)  # Damaged, so no longer confirmed.
                elif snapshot is None and table is not None and schema.state(database) == state:
                    snapshot = shelf.add(name, table)
    except BaseException:
        claim.release()
        raise
    if snapshot is None:
        claim.release()
        return None
    facts = Facts(snapshot.digest, snapshot.facts, state, shelf.folder / name, database, snapshot)
    weakref.finalize(facts, claim.release)
    return facts


@contextmanager
def coming(cache: Path, state: State, table: FactTable) -> Iterator[Callable[[str], None]]:
    """Index the version that the block will commit, so that no command has to read it back.

    The block calls what is yielded with `other_writes` as it was when the facts were last known.
    """
    shelf = _Shelf(cache, state)
    claim = shelf.claim(name := _name(table))
    try:
        with shelf.building():
            snapshot = read_snapshot(shelf.folder / name) or shelf.add(name, table)
        yield partial(shelf.confirm, name, replace(state, knowledge=snapshot.digest))
        with shelf.building():
            shelf.sweep()
    finally:
        claim.release()


def read_table(database: Database, state: State) -> FactTable:
    def records() -> Iterator[Record]:
        with progress.bar("Reading facts from Neo4j", total=sum(state.counts[1:]), unit="fact") as advance:
            rows = database.stream("knowledge/read", loads=state.loads, dropping=state.dropping)
            for number, row in enumerate(rows, 1):
                if number % 10_000 == 0:
                    advance(10_000)
                yield row

    def attempt() -> FactTable:
        builder = TableBuilder()
        if _is_small(state):
            # As one value, which the driver reads five times as fast as so many records.
            with database.session(write=False) as session:
                at_once = statement("knowledge/read_at_once").replace(
                    "/* read */", statement("knowledge/read")
                )
                builder.add_stored(
                    session.run(at_once, loads=state.loads, dropping=state.dropping).value()[0]
                )
        else:
            builder.add_stored(records())
        return builder.finish().table

    return database.retried(attempt)
