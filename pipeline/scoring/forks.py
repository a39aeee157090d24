"""Scoring in a forked child, which has its parent's locks and thread pools but none of its threads."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import UsageError

# The process in which torch may have started its threads.
_torch_owner: list[int] = []


def _before_fork() -> None:
    if "torch" in sys.modules and not _torch_owner:
        _torch_owner.append(os.getpid())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)


class Calls:
    """The calls that are under way on one Scorer."""

    def __init__(self) -> None:
        self._callers: list[tuple[int, int]] = []

    @contextmanager
    def one(self) -> Iterator[None]:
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
