"""Running a stage over chunks on this machine's cores, in order and in bounded memory."""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

from .. import process
from ..errors import CoherenceError

Result = TypeVar("Result")
# From a chunk to its results. Each worker gets one copy, which loads what it needs when first called.
Stage = Callable[[Any], Sequence[Result]]
# A worker takes seconds to start, which fewer chunks than this do not repay.
_CHUNKS_A_WORKER = 3
_workers_stage: ContextVar[Stage[Any]] = ContextVar("stage")


def cores() -> int:
    """The cores that this process may use, which a container may limit."""
    from loky import cpu_count

    return int(cpu_count())


def _start_worker(parent: int, stage: bytes) -> None:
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
    # Unpickling imports NumPy and the driver, which must come after the claim.
    _workers_stage.set(pickle.loads(stage))


def _work(chunk: object) -> Sequence[Any]:
    return _workers_stage.get()(chunk)


@contextmanager
def _pool(stage: Stage[Any], workers: int) -> Iterator[Executor]:
    # Unlike multiprocessing, loky neither forks a process that has threads nor runs the user's script again.
    from loky import ProcessPoolExecutor

    arguments = os.getpid(), pickle.dumps(stage)
    pool = ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=arguments, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield pool
    except BrokenExecutor:
        raise CoherenceError(
            "A worker process was killed, perhaps for lack of memory. Run the command again with fewer --jobs."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _in_workers(stage: Stage[Result], chunks: Iterable[Sequence[Any]], workers: int) -> Iterator[Result]:
    waiting: deque[Future[Sequence[Result]]] = deque()
    with _pool(stage, workers) as pool:
        for chunk in chain(chunks, [()]):
            if chunk:
                waiting.append(pool.submit(_work, chunk))
            while waiting and (not chunk or len(waiting) > 3 * workers or waiting[0].done()):
                yield from waiting.popleft().result()


def spread(stage: Stage[Result], chunks: Iterable[Sequence[Any]], jobs: int | None) -> Iterator[Result]:
    """The stage's results for each chunk. At an empty chunk, all the results so far come out."""
    chunks, ahead = iter(chunks), []
    for chunk in chain(chunks, [()]):
        if chunk:
            ahead.append(chunk)
        if len(ahead) == 2 * _CHUNKS_A_WORKER and (workers := jobs or cores()) > 1:
            ahead += islice(chunks, (workers - 2) * _CHUNKS_A_WORKER)
            yield from _in_workers(stage, chain(ahead, chunks), len(ahead) // _CHUNKS_A_WORKER)
            return
        if not chunk or jobs == 1 or len(ahead) == 2 * _CHUNKS_A_WORKER:
            for ready in ahead:
                yield from stage(ready)
            ahead.clear()
