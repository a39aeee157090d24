"""Input that comes when its sender pleases."""

import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import Empty, Queue
from typing import TypeVar

Item = TypeVar("Item")
# How long the items at hand may be kept waiting for more.
_PATIENCE_SECONDS = 0.1


def is_pipe(path: str) -> bool:
    return path == "-" or Path(path).is_fifo()


def with_pauses(items: Iterable[Item], ahead: int) -> Iterator[Item | None]:
    """The items, with None wherever they have been slow to come."""
    arrived: Queue[list[Item] | Exception] = Queue(ahead)

    def receive() -> None:
        try:
            for item in items:
                arrived.put([item])
            arrived.put([])
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=receive, daemon=True).start()
    patience: float | None = None
    while True:
        asked = time.monotonic()
        try:
            found = arrived.get(timeout=patience)
        except Empty:
            patience = None
            yield None
            continue
        patience = _PATIENCE_SECONDS if patience is None else max(0, patience - (time.monotonic() - asked))
        if isinstance(found, Exception):
            raise found
        if not found:
            return
        yield from found
