"""The queue. Jobs that are given before it starts stand for those that come while it is busy."""

import threading

import pytest

from coherence.readers import Passage
from coherence.runtime import cancellation
from coherence.web.batching import Queue, chunks
from coherence.web.guard import HttpError


def passages(*texts):
    return [Passage("same", "c", text) for text in texts]


@pytest.fixture
def queue():
    yield (queue := Queue())
    queue.stop()


class Shout:
    def __init__(self):
        self.batches = []

    def __call__(self, items):
        self.batches.append(texts := [item.content for item in items])
        if "bad" in texts:
            raise ValueError("bad")
        return map(str.upper, texts)


def test_jobs_that_wait_for_one_work_are_one_batch(queue):
    first, second = Shout(), Shout()
    jobs = [(first, "ab"), (second, "c"), (first, "d"), (first, "e"), (first, "fg")]
    answers = [queue.submit(work, passages(*texts)) for work, texts in jobs]
    answers.pop(3).cancel()
    queue.start()
    assert ["".join(answer.result(30)) for answer in answers] == ["AB", "C", "D", "FG"]
    assert (first.batches, second.batches) == ([list("abdfg")], [["c"]])


def test_one_jobs_failure_spares_its_batch(queue):
    work = Shout()
    good, bad = (queue.submit(work, passages(text)) for text in ("good", "bad"))
    queue.start()
    assert good.result(30) == ["GOOD"] and isinstance(bad.exception(30), ValueError)


def test_a_batch_goes_on_while_one_of_its_clients_stays(queue):
    begun, left = threading.Event(), threading.Event()

    def work(items):
        begun.set()
        left.wait(30)
        cancellation.checkpoint()
        return [item.content for item in items]

    leaving, staying = (queue.submit(work, passages(*texts)) for texts in ("ab", "cd"))
    queue.start()
    assert begun.wait(30) and leaving.cancel()
    left.set()
    assert staying.result(30) == ["c", "d"]


def test_batches_and_chunks_are_bounded(queue):
    work, long = Shout(), "a" * 5_000
    answers = [queue.submit(work, passages(long)) for _ in range(5)]
    queue.start()
    assert [answer.result(30) for answer in answers] == [[long.upper()]] * 5
    assert sorted(map(len, work.batches)) == [1, 2, 2]
    assert list(map(len, chunks(passages(*[long] * 7)))) == [3, 3, 1]


def test_stopping_refuses_what_waits_and_what_comes(queue):
    waiting = queue.submit(Shout(), passages("a"))
    queue.stop()
    assert waiting.exception(30).status_code == 503
    with pytest.raises(HttpError, match="stopping"):
        queue.submit(Shout(), passages("a"))
