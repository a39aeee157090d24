"""Settings for the command and its workers, which never touch a user's own program, and a guard for forks."""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Literal

from ..errors import UsageError

Role = Literal["command", "worker"]
_role: ContextVar[Role | None] = ContextVar("role", default=None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# The process in which torch may have started its threads.
_torch_owner: list[int] = []


def configure(role: Role = "command") -> None:
    _role.set(role)
    # The parser's matrices are too small for threads; cores are used by running several processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Threads that spin while they wait make torch many times slower on a machine that has other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    if role == "worker":
        limit_threads(1)
    # Documents are many small tuples with no cycles, which the collector would keep walking for nothing.
    gc.set_threshold(50_000, 20, 100)
    if sys.platform == "linux":
        # glibc hands each large array back to the system, and faulting it in again costs a fifth of a run.
        with suppress(AttributeError, OSError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, 32 << 20)
            mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def release_memory() -> None:
    """Give back the holes that batches of many sizes leave in glibc's heap."""
    if _role.get() and sys.platform == "linux":
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).malloc_trim(0)


def is_command() -> bool:
    return _role.get() == "command"


def limit_threads(threads: int) -> None:
    """Call this before torch is imported."""
    if _role.get():
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)


@contextmanager
def hiding(*modules: str) -> Iterator[None]:
    """Keep a library from importing these just because they are installed, which takes seconds."""
    hidden = [name for name in modules if _role.get() and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def defaults(**variables: str) -> Iterator[None]:
    """For a library that takes its settings only from the environment, which is left as it was found."""
    missing = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(missing)
    try:
        yield
    finally:
        for name in missing:
            os.environ.pop(name, None)


def importing_sklearn() -> AbstractContextManager[None]:
    """It and threadpoolctl set these for good as they are imported, which is when OpenMP reads them."""
    return defaults(KMP_DUPLICATE_LIB_OK="True", KMP_INIT_AT_FORK="FALSE")


def _before_fork() -> None:
    if "torch" in sys.modules and not _torch_owner:
        _torch_owner.append(os.getpid())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)


class ForkGuard:
    """A forked child has its parent's locks and thread pools, but none of its threads, and so could hang."""

    def __init__(self) -> None:
        self._callers: list[tuple[int, int]] = []

    @contextmanager
    def call(self) -> Iterator[None]:
        caller = os.getpid(), threading.get_ident()
        if any(process != caller[0] and thread != caller[1] for process, thread in self._callers[:]):
            raise UsageError(
                "This process was forked while another thread was using the Scorer, whose locks it would wait "
                "for. Make a new Scorer here, or start processes with multiprocessing.get_context('spawn')."
            )
        if _torch_owner and _torch_owner != [caller[0]]:
            sys.modules["torch"].set_num_threads(1)
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.remove(caller)
