"""The queue between requests and the engine. Whatever waits for the same work is done as one batch."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ..errors import CoherenceError
from ..readers import Passage
from ..runtime import cancellation
from ..scoring.inputs import Item
from .replies import Refusal

# From documents to one result for each.
Work = Callable[[Sequence[Item]], Iterable[Any]]
# Enough to fill the parser's and the model's batches, and little enough that others soon get a turn.
_CHARACTERS, _DOCUMENTS = 12_000, 100
# One thread can parse while the other is in the model, and a long document holds up only one.
_THREADS = 2


def _load(items: Iterable[Item]) -> float:
    """As a share of one batch."""
    sizes = (len(item.content) if isinstance(item, Passage) else 0 for item in items)
    return sum(max(size / _CHARACTERS, 1 / _DOCUMENTS) for size in sizes)


def portions(items: Iterable[Item]) -> Iterator[list[Item]]:
    """A large request queues again for each of these."""
    portion: list[Item] = []
    for item in items:
        portion.append(item)
        if _load(portion) >= 1:
            yield portion
            portion = []
    if portion:
        yield portion


@dataclass(eq=False)
class _Job:
    work: Work
    items: Sequence[Item]
    answer: Future[list[Any]] = field(default_factory=Future)

    def settle(self, outcome: list[Any] | Exception) -> None:
        # Its client may have left, or the service may have stopped.
        with suppress(InvalidStateError):
            if isinstance(outcome, Exception):
                self.answer.set_exception(outcome)
            else:
                self.answer.set_result(outcome)


def _run(batch: Sequence[_Job]) -> None:
    try:
        results = list(batch[0].work([item for job in batch for item in job.items]))
    except Exception as error:
        # One request's fault must not fail the others.
        for job in batch:
            if len(batch) == 1 or isinstance(error, CoherenceError):
                job.settle(error)
            else:
                _run([job])
        return
    # By position, since two requests may use one id.
    remaining = iter(results)
    for job in batch:
        job.settle(list(islice(remaining, len(job.items))) if len(batch) > 1 else results)


class Queue:
    """It takes jobs from the first, and does them between `start` and `stop`."""

    def __init__(self) -> None:
        self._waiting: list[_Job] = []
        self._running: set[_Job] = set()
        self._changed, self._stopped = threading.Condition(), False
        self.ready = False

    def submit(self, work: Work, items: Sequence[Item]) -> Future[list[Any]]:
        """Jobs share a batch only if their `work` is equal. A batch stops once all its jobs are cancelled."""
        job = _Job(work, items)
        with self._changed:
            if self._stopped:
                raise _stopping()
            self._waiting.append(job)
            self._changed.notify()
        return job.answer

    def start(self) -> None:
        for _ in range(_THREADS):
            threading.Thread(target=self._serve, name="coherence-batches", daemon=True).start()
        self.ready = True

    def stop(self) -> None:
        with self._changed:
            self._stopped, self.ready = True, False
            for job in *self._waiting, *self._running:
                job.settle(_stopping())
            self._changed.notify_all()

    def _next(self) -> list[_Job]:
        with self._changed:
            while not self._stopped:
                self._waiting = [job for job in self._waiting if not job.answer.cancelled()]
                if self._waiting:
                    batch, load = self._waiting[:1], _load(self._waiting[0].items)
                    for job in self._waiting[1:]:
                        if job.work == batch[0].work and (more := load + _load(job.items)) <= 1:
                            batch, load = [*batch, job], more
                    self._waiting = [job for job in self._waiting if job not in batch]
                    self._running.update(batch)
                    return batch
                self._changed.wait()
            return []

    def _serve(self) -> None:
        while batch := self._next():
            # An answer is done early if its client has left, or the service has stopped.
            with cancellation.until(lambda: all(job.answer.done() for job in batch)):
                _run(batch)
            with self._changed:
                self._running.difference_update(batch)
            batch.clear()


def _stopping() -> Refusal:
    return Refusal(503, "The service is stopping. Send the request again when it is back.")
