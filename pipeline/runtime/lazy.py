"""Costly things, made when first needed."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Thing = TypeVar("Thing")


class Lazy(Generic[Thing]):
    """Calls `make` once, whichever thread asks first. A copy that is sent to a worker makes its own."""

    def __init__(self, make: Callable[[], Thing]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._made: list[Thing] = []

    def __call__(self) -> Thing:
        with self._lock:
            if not (made := self._made):
                made.append(self._make())
            return made[0]

    def is_made(self) -> bool:
        return bool(self._made)

    def forget(self) -> None:
        self._made = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._make,)
