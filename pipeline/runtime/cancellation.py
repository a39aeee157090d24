"""Stopping work that nobody waits for. A thread cannot be interrupted, so its long loops call `checkpoint`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_unwanted: ContextVar[Callable[[], bool]] = ContextVar("unwanted", default=lambda: False)


class _Cancelled(BaseException):
    """No Exception, or a stage would take it for one document's fault and go on to the next."""


def checkpoint() -> None:
    if _unwanted.get()():
        raise _Cancelled


@contextmanager
def until(unwanted: Callable[[], bool]) -> Iterator[None]:
    """Leave the block at the first checkpoint where `unwanted()` is true."""
    token = _unwanted.set(unwanted)
    try:
        with suppress(_Cancelled):
            yield
    finally:
        _unwanted.reset(token)
