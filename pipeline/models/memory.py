"""What an encoder has made of recent input, so that an edited text is not encoded all over again."""

import threading
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memory(Generic[Key, Value]):
    """Keeps the `size` values that were last asked for, which at first is none."""

    def __init__(self) -> None:
        self.size, self._lock = 0, threading.Lock()
        self.kept: dict[Key, Value] = {}

    def recall(self, keys: Iterable[Key], make: Callable[[list[Key]], dict[Key, Value]]) -> dict[Key, Value]:
        wanted = dict.fromkeys(keys)
        with self._lock:
            found = {key: self.kept.pop(key) for key in wanted if key in self.kept}
            self.kept |= found
        if missing := [key for key in wanted if key not in found]:
            found |= make(missing)
        if self.size:
            with self._lock:
                self.kept |= found
                for key in list(islice(self.kept, max(0, len(self.kept) - self.size))):
                    del self.kept[key]
        return found
