"""Running a stage over chunks on this machine's cores and GPUs, in order and in bounded memory."""

import os
import pickle
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, cycle, islice
from multiprocessing import current_process
from typing import Any, Generic, TypeVar

from ..errors import CoherenceError
from ..runtime import process, progress

Result = TypeVar("Result")
# From a chunk to its results. Each worker gets one copy, which loads what it needs when first called.
Stage = Callable[[Any], Sequence[Result]]
# A worker takes seconds to start, which fewer chunks than this do not repay.
_CHUNKS_A_WORKER = 3
_workers_stage: ContextVar[Stage[Any]] = ContextVar("stage")
# As CUDA_VISIBLE_DEVICES, this hides every GPU. Windows would drop an empty value.
NO_GPU = "-1"


class Steps(ABC, Generic[Result]):
    """A stage of which only `judge` uses the model, so that the rest need not run beside a GPU."""

    @abstractmethod
    def prepare(self, chunk: Sequence[Any]) -> Any: ...

    @abstractmethod
    def judge(self, prepared: Any) -> Any: ...

    def finish(self, judged: Any) -> list[Result]:
        return list(judged)

    def __call__(self, chunk: Sequence[Any]) -> list[Result]:
        return self.finish(self.judge(self.prepare(chunk)))


def cores() -> int:
    """The cores that this process may use, which a container may limit."""
    from loky import cpu_count

    return int(cpu_count())


def _start_worker(parent: int, stage: bytes, bars: bool) -> None:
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
    progress.shown.set(bars)  # A worker may be the first to need a download.
    # Ctrl-C reaches every process of the command; only the first should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    # Unpickling imports NumPy and the driver, which must come after the claim.
    _workers_stage.set(pickle.loads(stage))


def _work(chunk: object) -> Sequence[Any]:
    return _workers_stage.get()(chunk)


def _step(name: str, given: bytes) -> bytes:
    """Graphs stay pickled on their way through the command, which would else be the slowest part."""
    return pickle.dumps(getattr(_workers_stage.get(), name)(pickle.loads(given)))


@contextmanager
def pool(stage: Stage[Any] | None, workers: int, gpu: str | None = NO_GPU) -> Iterator[Executor]:
    """Processes that can see only this GPU, or with None, all that the command can."""
    # Unlike multiprocessing, loky neither forks a process that has threads nor runs the user's script again.
    from loky import ProcessPoolExecutor

    arguments = os.getpid(), pickle.dumps(stage), progress.shown.get()
    # loky takes a worker that grows after its first task for a leak, and would end one that loads its model late.
    variables = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
    variables |= {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
    executor = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=arguments, env=variables)
    try:
        yield executor
    except BrokenExecutor:
        raise CoherenceError(
            "A worker process was killed, perhaps for lack of memory. Run the command again with fewer --jobs."
        ) from None
    finally:
        executor.shutdown(kill_workers=True)


def _in_order(submit: Callable[[Any], Future[Any]], inputs: Iterable[Any], workers: int) -> Iterator[Any]:
    """Each input's result. At an empty input, all the results so far come out, and then an empty one."""
    waiting: deque[Future[Any]] = deque()
    for given in chain(inputs, [()]):
        if given:
            waiting.append(submit(given))
        while waiting and (not given or len(waiting) > 3 * workers or waiting[0].done()):
            yield waiting.popleft().result()
        if not given:
            yield ()


def _on_cores(stage: Stage[Result], chunks: Iterable[Sequence[Any]], workers: int) -> Iterator[Result]:
    with pool(stage, workers) as executor:
        yield from chain.from_iterable(
            _in_order(lambda chunk: executor.submit(_work, chunk), chunks, workers)
        )


def _on_gpus(
    stage: Steps[Result], chunks: Iterable[Sequence[Any]], workers: int, gpus: Sequence[str]
) -> Iterator[Result]:
    """One process for each GPU judges whole chunks, which the other workers prepare and finish."""
    workers = max(1, workers - len(gpus))
    with ExitStack() as stack:
        feeders = stack.enter_context(pool(stage, workers))
        judges = cycle([stack.enter_context(pool(stage, 1, gpu)) for gpu in gpus])

        def fed(step: str, flow: Iterable[Any]) -> Iterator[Any]:
            return _in_order(lambda given: feeders.submit(_step, step, given), flow, workers)

        flow: Iterable[Any] = (chunk and pickle.dumps(chunk) for chunk in chunks)
        flow = fed("prepare", flow)
        flow = _in_order(lambda given: next(judges).submit(_step, "judge", given), flow, len(gpus))
        for finished in filter(None, fed("finish", flow)):
            yield from pickle.loads(finished)


def aside(stage: Stage[Result], chunk: Sequence[Any], meanwhile: Callable[[], object]) -> Sequence[Result]:
    """The stage's results from a worker, while this process does something else."""
    with pool(stage, 1) as executor:
        results = executor.submit(_work, chunk)
        meanwhile()
        return results.result()


def spread(
    stage: Stage[Result],
    chunks: Iterable[Sequence[Any]],
    jobs: int | None,
    gpus: Callable[[], Sequence[str]] = list,
) -> Iterator[Result]:
    """The stage's results for each chunk. At an empty chunk, all the results so far come out.

    `gpus` names those to use, and is asked only if there is enough work for other processes.
    """
    # A worker of the user's own pool may not have children.
    chunks, ahead, jobs = iter(chunks), [], 1 if current_process().daemon else jobs
    for chunk in chain(chunks, [()]):
        if chunk:
            ahead.append(chunk)
        if len(ahead) == 2 * _CHUNKS_A_WORKER and (workers := jobs or cores()) > 1:
            ahead += islice(chunks, (workers - 2) * _CHUNKS_A_WORKER)
            chunks, workers = chain(ahead, chunks), len(ahead) // _CHUNKS_A_WORKER
            if isinstance(stage, Steps) and (usable := gpus()):
                yield from _on_gpus(stage, chunks, workers, usable[:workers])
            else:
                yield from _on_cores(stage, chunks, workers)
            return
        if not chunk or jobs == 1 or len(ahead) == 2 * _CHUNKS_A_WORKER:
            for ready in ahead:
                yield from stage(ready)
            ahead.clear()
