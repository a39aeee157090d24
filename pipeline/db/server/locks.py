"""How commands take turns. The system frees these locks when their holder dies, however it dies.

One lock guards every change to the server and its files. Whoever is at work also holds a lease: a
locked file of its own. Leases are made and examined only under the first lock.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from .home import Home

if TYPE_CHECKING:
    from filelock import BaseFileLock

QUIET_WAIT_SECONDS = 1.0

log = logging.getLogger("coherence")


def try_lock(file: Path, seconds: float = 0, *, poll_seconds: float = 0.002) -> "BaseFileLock | None":
    """The lock on `file`, taken, or None if it stayed busy."""
    from filelock import FileLock, Timeout

    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(timeout=seconds, poll_interval=poll_seconds)
    except Timeout:
        return None
    return lock


def is_locked(file: Path) -> bool:
    lock = try_lock(file)
    if lock:
        lock.release()
    return lock is None


@contextmanager
def holding(file: Path, doing: str) -> Iterator[None]:
    """Hold the lock on `file`. It is not re-entrant. `doing` tells a waiting user what its holder does."""
    lock = try_lock(file, QUIET_WAIT_SECONDS)
    if lock is None:
        log.info("Waiting for another command, which is %s.", doing)
    while lock is None:
        lock = try_lock(file, 60, poll_seconds=0.05)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """Hold the lock on the server."""
    with home.explaining_errors():
        home.create()
        with holding(home.lock_file, "starting, stopping or loading the database"):
            yield


@contextmanager
def changing_knowledge(home: Home) -> Iterator[None]:
    """One load or drop at a time. Take it before the lease, or the holder's bulk load would wait for us."""
    with home.explaining_errors():
        home.create()
    with holding(home.folder / "knowledge.lock", "loading or dropping facts"):
        yield


class Claim:
    """A file that stays locked while something is in use. Make and examine claims under one other lock."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._pid = os.getpid()
        self.file = folder / f"{prefix}{self._pid}-{os.urandom(4).hex()}.lock"
        self._lock = try_lock(self.file)

    def release(self) -> None:
        # A forked child does not own its parent's claim.
        if self._lock and self._pid == os.getpid():
            self._lock.release()
            with suppress(OSError):
                self.file.unlink()


def live(claims: Iterable[Path]) -> list[Path]:
    """The claims that are held. Those of dead processes are removed."""
    held = []
    for claim in claims:
        if is_locked(claim):
            held.append(claim)
        else:
            with suppress(OSError):
                claim.unlink()
    return held


def live_leases(home: Home) -> list[Path]:
    return live(home.leases.glob("*.lock"))


class Lease(Claim):
    """Holds off the idle stop, and bulk loads by others. Make it inside `locked`."""

    def __init__(self, home: Home) -> None:
        super().__init__(home.leases)
        self.home = home

    def release(self) -> None:
        with suppress(OSError):
            self.home.last_used_file.touch()
        super().release()

    @contextmanager
    def exclusive(self, seconds: float) -> Iterator[bool]:
        """Keep all others from connecting, once they have finished. False if that takes over `seconds`."""
        deadline, noted = time.monotonic() + seconds, False
        while True:
            with locked(self.home):
                if set(live_leases(self.home)) <= {self.file}:
                    yield True
                    return
            if time.monotonic() >= deadline:
                yield False
                return
            if not noted:
                log.info("Waiting up to %.0f s for other commands to finish with the database.", seconds)
                noted = True
            time.sleep(0.1)
