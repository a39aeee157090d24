"""Progress bars. The library is silent; the command line turns them on."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
shown: ContextVar[bool] = ContextVar("shown", default=False)


@contextmanager
def bar(label: str, *, total: int | None = None, unit: str = "B") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar on stderr, which is drawn only on a terminal."""
    if not shown.get() or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=unit, unit_scale=unit == "B", leave=False, disable=None) as drawn:
        yield drawn.update


def counted(label: str, items: Iterable[Item], unit: str = "doc") -> Iterator[Item]:
    with bar(label, unit=unit) as advance:
        for item in items:
            advance(1)
            yield item
