"""How commands take turns. The system frees these locks when their holder dies, however it dies.

One lock guards every change to the server and its files. Each command at work also holds a lease: a
locked file of its own. Leases are made and examined only under the first lock.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import settings
from .home import Home

if TYPE_CHECKING:
    from filelock import BaseFileLock

QUIET_WAIT_SECONDS = 1.0

log = logging.getLogger("coherence")

# The process id is in the key because a forked child does not own its parent's lock.
_held: set[tuple[int, int, Path]] = set()
_own_leases: set[Path] = set()


def try_lock(file: Path, seconds: float = 0) -> "BaseFileLock | None":
    """The lock on `file`, taken, or None if it stayed busy."""
    from filelock import FileLock, Timeout

    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return None
    return lock


def is_locked(file: Path) -> bool:
    lock = try_lock(file)
    if lock:
        lock.release()
    return lock is None


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """Hold the lock on the server. The same thread may take it again."""
    key = (os.getpid(), threading.get_ident(), home.folder)
    if key in _held:
        yield
        return
    with home.explaining_errors():
        home.create()
        lock = try_lock(home.lock_file, QUIET_WAIT_SECONDS)
        if lock is None:
            log.info("Waiting for another command, which is starting, stopping or loading the database.")
        while lock is None:
            lock = try_lock(home.lock_file, 60)
    _held.add(key)
    try:
        yield
    finally:
        _held.discard(key)
        lock.release()


def live_leases(home: Home) -> list[Path]:
    """The leases that are held. Those of dead commands are removed."""
    live = []
    for lease in home.leases.glob("*.lock"):
        if is_locked(lease):
            live.append(lease)
        else:
            _remove(lease)
    return live


@contextmanager
def in_use() -> Iterator[None]:
    """Hold off the idle stop, and other processes' `exclusive` and `rebuild`."""
    if not settings.is_managed():
        yield
        return
    home = Home()
    lease = home.leases / f"{os.getpid()}-{os.urandom(4).hex()}.lock"
    with locked(home), home.explaining_errors():
        lock = try_lock(lease)
    assert lock, "nobody else knows this name"
    _own_leases.add(lease)
    try:
        yield
    finally:
        _own_leases.discard(lease)
        with suppress(OSError):
            home.last_used_file.touch()
        lock.release()
        _remove(lease)


@contextmanager
def exclusive() -> Iterator[None]:
    """Wait until no other process is inside `in_use`, then keep all others from connecting."""
    if not settings.is_managed():
        yield
        return
    home = Home()
    noted = False
    with ExitStack() as stack:
        while True:
            stack.enter_context(locked(home))
            with home.explaining_errors():
                if _our_turn(home):
                    break
            # The lock is let go meanwhile: those commands may need it to finish.
            stack.close()
            if not noted:
                log.info("Waiting for other commands to finish with the database.")
                noted = True
            time.sleep(0.25)
        yield


@contextmanager
def changing_knowledge() -> Iterator[None]:
    """One load or drop at a time. Waiting counts as queueing, since the holder may need `exclusive`."""
    home = Home()
    file = home.folder / "knowledge.lock"
    lock = try_lock(file, QUIET_WAIT_SECONDS)
    if lock is None:
        log.info("Waiting for another command, which is loading or dropping facts.")
        marks = [_queueing(lease) for lease in _own_leases]
        for mark in marks:
            mark.touch()
        while lock is None:
            lock = try_lock(file, 60)
        for mark in marks:
            mark.unlink(missing_ok=True)
    try:
        yield
    finally:
        lock.release()


def _our_turn(home: Home) -> bool:
    """Whether all other leases belong to commands that are queueing too, which would else wait for ever."""
    leases = live_leases(home)
    turn = all(lease in _own_leases or _queueing(lease).exists() for lease in leases)
    for lease in _own_leases.intersection(leases):
        if turn:
            _queueing(lease).unlink(missing_ok=True)
        else:
            _queueing(lease).touch()
    return turn


def _queueing(lease: Path) -> Path:
    return lease.with_suffix(".queueing")


def _remove(lease: Path) -> None:
    for file in (_queueing(lease), lease):
        with suppress(OSError):
            file.unlink()
