"""Mapping a function over batches on this machine's cores and GPUs, in order and in bounded memory."""

import logging
import math
import os
import pickle
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, cycle, islice, zip_longest
from multiprocessing import current_process
from typing import Any, TypeVar

from ..errors import CoherenceError
from ..models.devices import has_gpu_driver, probe_device, report_no_gpu
from ..runtime import process, progress

log = logging.getLogger("coherence")
Result = TypeVar("Result")
BatchFunction = Callable[[Any], Sequence[Result]]
# As CUDA_VISIBLE_DEVICES, this hides every GPU. Windows would drop an empty value.
NO_GPU = "-1"
# A worker takes seconds to start, which fewer batches than this do not repay.
_BATCHES_PER_WORKER = 3
_LAST_PARTS = 4
# A CUDA context, the default model and one batch, with room to spare.
_GPU_BYTES_PER_WORKER = 3 << 30
_worker_function: ContextVar[BatchFunction[Any]] = ContextVar("function")


def map_batches(
    function: BatchFunction[Result],
    batches: Iterable[Sequence[Any]],
    jobs: int | None,
    gpus: Callable[[], Sequence[str]] = list,
) -> Iterator[Result]:
    """Each batch's results. An empty batch flushes all the results so far.

    A short input is run in this process. Otherwise `gpus` is asked for the GPU of each worker that can have one.
    """
    if current_process().daemon:
        jobs = 1  # A worker of the user's own pool may not have children.
    batches, ahead = iter(batches), []
    for batch in chain(batches, [()]):
        if batch:
            ahead.append(batch)
        if len(ahead) == 2 * _BATCHES_PER_WORKER and (workers := jobs or cores()) > 1:
            ahead += islice(batches, (workers - 2) * _BATCHES_PER_WORKER)
            workers = len(ahead) // _BATCHES_PER_WORKER
            yield from _in_workers(function, chain(ahead, batches), gpus()[:workers] or [NO_GPU] * workers)
            return
        if not batch or jobs == 1 or len(ahead) == 2 * _BATCHES_PER_WORKER:
            for ready in ahead:
                yield from function(ready)
            ahead.clear()


def tapered(batches: Iterable[Sequence[Any]], workers: int) -> Iterator[Sequence[Any]]:
    """The last batch for each worker comes in parts, so that the workers finish together. An empty one follows."""
    last: deque[Sequence[Any]] = deque()
    for batch in chain(batches, [()]):
        if batch:
            last.append(batch)
            if len(last) > workers:
                yield last.popleft()
            continue
        for whole in last:
            size = math.ceil(len(whole) / _LAST_PARTS)
            yield from (whole[start : start + size] for start in range(0, len(whole), size))
        last.clear()
        yield ()


def _in_workers(
    function: BatchFunction[Result], batches: Iterable[Sequence[Any]], devices: Sequence[str]
) -> Iterator[Result]:
    with ExitStack() as stack:
        pools = {gpu: stack.enter_context(pool(function, n, gpu)) for gpu, n in Counter(devices).items()}
        pending: deque[Future[Sequence[Result]]] = deque()
        for batch, device in zip(tapered(batches, len(devices)), cycle(devices)):
            if batch:
                pending.append(pools[device].submit(_work, batch))
            while pending and (not batch or len(pending) > 3 * len(devices) or pending[0].done()):
                yield from pending.popleft().result()


def call_in_worker(function: Callable[[], Result], *, meanwhile: Callable[[], object]) -> Result:
    with pool(None, 1) as executor:
        result = executor.submit(function)
        meanwhile()
        return result.result()


def cores() -> int:
    """The cores that this process may use, which a container may limit."""
    from loky import cpu_count

    return int(cpu_count())


@contextmanager
def pool(function: BatchFunction[Any] | None, workers: int, gpu: str | None = NO_GPU) -> Iterator[Executor]:
    """Processes that can see only this GPU, or with None, all that the command can."""
    # Unlike multiprocessing, loky neither forks a process that has threads nor runs the user's script again.
    from loky import ProcessPoolExecutor

    arguments = os.getpid(), pickle.dumps(function), progress.shown.get()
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


def _start_worker(parent: int, function: bytes, bars: bool) -> None:
    def end_with_parent() -> None:
        import psutil

        # A Process, unlike a bare id, is not fooled when Windows gives the id to another program.
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(parent)
            while command.is_running() and os.getppid() == first_parent:
                time.sleep(0.5)
        os._exit(1)

    first_parent = os.getppid()
    process.configure("worker")
    progress.shown.set(bars)  # A worker may be the first to need a download.
    # Ctrl-C reaches every process of the command; only the first should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    # Unpickling imports NumPy and the driver, which must come after the process is configured.
    _worker_function.set(pickle.loads(function))


def _work(batch: object) -> Sequence[Any]:
    return _worker_function.get()(batch)


def probe_gpus(backend: str) -> dict[str, int | str]:
    """For each GPU, as CUDA_VISIBLE_DEVICES names it, how many workers fit in it or why it cannot be used."""
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    found: dict[str, int | str] = {}
    for number in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        name = visible.split(",")[number].strip() if visible else str(number)
        fault = probe_device(f"cuda:{number}", backend)
        found[name] = fault or max(1, torch.cuda.mem_get_info(number)[0] // _GPU_BYTES_PER_WORKER)
    return found


def gpu_slots(probed: dict[str, int | str], device: str) -> list[str]:
    """The GPU of each worker that fits, taking the cards in turn. It warns of those that cannot be used."""
    faults = {name: fault for name, fault in probed.items() if isinstance(fault, str)}
    if faults and faults == probed:
        report_no_gpu(device, next(iter(faults.values())))
        return []
    for name, fault in faults.items():
        log.warning("GPU %s cannot be used (%s), so it is left out.", name, fault)
    slots = [[name] * room for name, room in probed.items() if isinstance(room, int)]
    return [name for turn in zip_longest(*slots) for name in turn if name]


def local_gpus(device: str, backend: str) -> list[str]:
    """The probe runs in a process that then ends, so that the command itself holds no CUDA context."""
    if device == "cpu" or (device == "auto" and not has_gpu_driver()):
        return []
    probed: dict[str, int | str]
    with pool(None, 1, gpu=None) as executor:
        try:
            probed = executor.submit(probe_gpus, backend).result()
        except BrokenExecutor:
            probed = {"0": "the process that tried it crashed"}
    return gpu_slots(probed, device)
