"""File locks between commands. The system frees them when their holder dies, however it dies.

The server lock guards every change to the server and its files. Each command at work also holds a lease: a
locked file of its own. Leases are made and examined only under the server lock.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from .home import Home

QUIET_WAIT_SECONDS = 1.0

log = logging.getLogger("coherence")


def try_lock(file: Path, seconds: float = 0, *, poll_seconds: float = 0.002) -> BaseFileLock | None:
    """The lock on `file`, acquired, or None if it stayed busy."""
    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(timeout=seconds, poll_interval=poll_seconds)
    except Timeout:
        return None
    return lock


def is_locked(file: Path) -> bool:
    if lock := try_lock(file):
        lock.release()
    return lock is None


@contextmanager
def holding(file: Path, activity: str) -> Iterator[None]:
    """Hold the lock on `file`. It is not re-entrant. `activity` tells a waiting user what its holder does."""
    lock = try_lock(file, QUIET_WAIT_SECONDS)
    if lock is None:
        log.info("Waiting for another command, which is %s.", activity)
    while lock is None:
        lock = try_lock(file, 60, poll_seconds=0.05)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """Hold the server lock."""
    with home.translating_errors():
        home.create()
        with holding(home.lock_file, "starting, stopping or loading the database"):
            yield


class Pin:
    """A file that stays locked while something is in use. Make and examine pins under one other lock."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._pid = os.getpid()
        self.file = folder / f"{prefix}{self._pid}-{os.urandom(4).hex()}.lock"
        self._lock = try_lock(self.file)

    def release(self) -> None:
        # A forked child does not own its parent's pin.
        if self._lock and self._pid == os.getpid():
            self._lock.release()
            with suppress(OSError):
                self.file.unlink()


def held_pins(folder: Path) -> list[Path]:
    """The pins in `folder` that are held. Those of dead processes are removed."""
    held = []
    for pin in folder.glob("*.lock"):
        if is_locked(pin):
            held.append(pin)
        else:
            with suppress(OSError):
                pin.unlink()
    return held


class Lease(Pin):
    """Holds off the idle timeout, and bulk loads by others. Make it under the server lock."""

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
        deadline, logged = time.monotonic() + seconds, False
        while True:
            with locked(self.home):
                if set(held_pins(self.home.leases)) <= {self.file}:
                    yield True
                    return
            if time.monotonic() >= deadline:
                yield False
                return
            if not logged:
                log.info("Waiting up to %.0f s for other commands to finish with the database.", seconds)
                logged = True
            time.sleep(0.1)
