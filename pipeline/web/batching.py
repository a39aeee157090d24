"""Dynamic batching: requests that wait for the same function are run as one batch, outside the event loop."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from starlette.requests import Request

from ..errors import CoherenceError
from ..readers import Passage
from ..runtime import cancellation
from ..scoring.inputs import Item
from .guard import HttpError

# From documents to one result for each.
BatchFunction = Callable[[Sequence[Item]], Iterable[Any]]
# Enough to fill the parser's and the model's batches, and little enough that other requests soon get a turn.
_BATCH_CHARACTERS, _BATCH_DOCUMENTS = 12_000, 100
# One thread can parse while the other is in the model, and a long document holds up only one.
_THREADS = 2
_POLL_SECONDS = 0.5
_STOPPING = "The service is stopping. Send the request again when it is back."


def _size(items: Iterable[Item]) -> float:
    """As a share of one batch."""
    lengths = (len(item.content) if isinstance(item, Passage) else 0 for item in items)
    return sum(max(length / _BATCH_CHARACTERS, 1 / _BATCH_DOCUMENTS) for length in lengths)


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """A large request queues again for each of these."""
    chunk: list[Item] = []
    for item in items:
        chunk.append(item)
        if _size(chunk) >= 1:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


@dataclass
class _Job:
    function: BatchFunction
    items: Sequence[Item]
    future: Future[list[Any]] = field(default_factory=Future)
    started: bool = False

    def finish(self, outcome: list[Any] | Exception) -> None:
        # Its client may have left, or the service may have stopped.
        with suppress(InvalidStateError):
            if isinstance(outcome, Exception):
                self.future.set_exception(outcome)
            else:
                self.future.set_result(outcome)


def _run(batch: Sequence[_Job]) -> None:
    try:
        results = list(batch[0].function([item for job in batch for item in job.items]))
    except Exception as error:
        # One request's error must not fail the others.
        for job in batch:
            if len(batch) == 1 or isinstance(error, CoherenceError):
                job.finish(error)
            else:
                _run([job])
        return
    # By position, since two requests may use one id.
    remaining = iter(results)
    for job in batch:
        job.finish(list(islice(remaining, len(job.items))) if len(batch) > 1 else results)


class Queue:
    """It accepts jobs at once, and runs them between `start` and `stop`."""

    def __init__(self) -> None:
        self._jobs: list[_Job] = []
        self._changed, self._stopped, self.ready = threading.Condition(), False, False

    def start(self) -> None:
        for _ in range(_THREADS):
            threading.Thread(target=self._work, name="coherence-batches", daemon=True).start()
        self.ready = True

    def stop(self) -> None:
        with self._changed:
            self._stopped, self.ready = True, False
            for job in self._jobs:
                job.finish(HttpError(503, _STOPPING))
            self._changed.notify_all()

    def submit(self, function: BatchFunction, items: Sequence[Item]) -> Future[list[Any]]:
        """Jobs share a batch only if their functions are equal. A batch stops once all its jobs are cancelled."""
        with self._changed:
            if self._stopped:
                raise HttpError(503, _STOPPING)
            self._jobs.append(job := _Job(function, items))
            self._changed.notify()
        return job.future

    async def map(self, request: Request, function: BatchFunction, items: Sequence[Item]) -> list[Any]:
        """Submit a job and wait for it. It is cancelled if the client leaves."""
        future = asyncio.wrap_future(self.submit(function, items))
        try:
            while not await request.is_disconnected():
                if (await asyncio.wait([future], timeout=_POLL_SECONDS))[0]:
                    return future.result()
            raise HttpError(408, "The client left.")
        finally:
            future.cancel()

    async def call(self, request: Request, function: Callable[[], Any]) -> Any:
        """The same for work that shares no batch."""
        return (await self.map(request, lambda _: [function()], ()))[0]

    def _next_batch(self) -> list[_Job]:
        with self._changed:
            while not self._stopped:
                self._jobs = [job for job in self._jobs if not job.future.done()]
                batch, size = list[_Job](), 0.0
                for job in (job for job in self._jobs if not job.started):
                    if not batch or (job.function == batch[0].function and size + _size(job.items) <= 1):
                        batch.append(job)
                        job.started, size = True, size + _size(job.items)
                if batch:
                    return batch
                self._changed.wait()
            return []

    def _work(self) -> None:
        while batch := self._next_batch():
            # A future is done early if its client has left, or the service has stopped.
            with cancellation.until(lambda: all(job.future.done() for job in batch)):
                _run(batch)
            batch.clear()  # An idle thread should hold no text.
