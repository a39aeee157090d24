"""Settings for processes that are ours alone: the command and its workers, but never a user's program."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar

_claimed: ContextVar[bool] = ContextVar("claimed", default=False)
_brief: ContextVar[bool] = ContextVar("brief", default=False)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def claim(threads: int | None = None) -> None:
    _claimed.set(True)
    # The parser's matrices are too small for threads; cores are used by running several processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Threads that spin while they wait make torch many times slower on a machine that has other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    if threads:
        limit_threads(threads)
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
    if _claimed.get() and sys.platform == "linux":
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).malloc_trim(0)


def score_once() -> None:
    """Say that the command will score its input and end, so that a quick start matters most."""
    _brief.set(_claimed.get())


def is_brief() -> bool:
    return _brief.get()


def limit_threads(threads: int) -> None:
    """Call this before torch is imported."""
    if _claimed.get():
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)


@contextmanager
def hiding(*modules: str) -> Iterator[None]:
    """Keep a library from importing these just because they are installed, which takes seconds."""
    hidden = [name for name in modules if _claimed.get() and name not in sys.modules]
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
