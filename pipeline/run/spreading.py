"""Running a stage over chunks on this machine's cores, in order and in bounded memory."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from .. import process
from ..errors import CoherenceError

Setup = TypeVar("Setup")
Result = TypeVar("Result")
Out = TypeVar("Out", covariant=True)
# A worker takes seconds to start, which fewer chunks than this do not repay.
_CHUNKS_A_WORKER = 3


class Stage(Protocol[Out]):
    def __call__(self, chunk: Any, /) -> Sequence[Out]: ...

    def close(self) -> None: ...


_stage: Stage[Any] | None = None


def cores() -> int:
    """The cores that this process may use, which a container may limit."""
    from joblib import cpu_count

    return int(cpu_count())


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        import psutil

        # A Process, unlike a bare id, is not fooled when Windows gives the id to another program.
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(parent)
            while command.is_running() and os.getppid() == first_parent:
                time.sleep(0.5)
        os._exit(1)

    first_parent = os.getppid()
    process.claim(threads=1)
    # Ctrl-C reaches every process of the command; only the first should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(make: Callable[[Setup], Stage[Result]], setup: Setup, chunk: object) -> Sequence[Result]:
    global _stage
    _stage = _stage or make(setup)
    return _stage(chunk)


def spread(
    make: Callable[[Setup], Stage[Result]], setup: Setup, chunks: Iterable[object], jobs: int | None
) -> Iterator[Result]:
    """The results of `make(setup)(chunk)` for each chunk. Each worker makes the stage once."""
    chunks = iter(chunks)
    ahead = list(islice(chunks, 1 if jobs == 1 else 2 * _CHUNKS_A_WORKER))
    workers = 1
    if len(ahead) == 2 * _CHUNKS_A_WORKER:
        workers = jobs or cores()
        ahead += islice(chunks, max(0, workers - 2) * _CHUNKS_A_WORKER)
        workers = min(workers, len(ahead) // _CHUNKS_A_WORKER)
    if workers == 1:
        with closing(make(setup)) as stage:
            for chunk in chain(ahead, chunks):
                yield from stage(chunk)
        return

    # Unlike multiprocessing, loky neither forks a process that has threads nor runs the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    waiting: deque[Future[Sequence[Result]]] = deque()
    try:
        for chunk in chain(ahead, chunks):
            waiting.append(pool.submit(_work, make, setup, chunk))
            while len(waiting) > 3 * workers or (waiting and waiting[0].done()):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor:
        raise CoherenceError(
            "A worker process was killed, perhaps for lack of memory. Run the command again with fewer --jobs."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)
