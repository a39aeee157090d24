"""A Scorer that stays loaded, beside `coherence.score`: the time of a call, and what 2,000 calls leave open.

It stores its texts, so give it a database of its own:  COHERENCE_HOME=build/warm python benchmarks warm
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

import coherence

CALLS, THREADS = 2_000, 4


def text(number: int) -> str:
    return f"The ferry left Bergen with {number} passengers. The ship reached Norway's north coast at dawn."


def milliseconds(score: Callable[..., object], numbers: range) -> float:
    times = []
    for number in numbers:
        start = time.perf_counter()
        score(texts=text(number))
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    process = psutil.Process()
    with coherence.Scorer(model="fast") as scorer, ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, CALLS, CALLS // 4):
            rows = pool.map(lambda n: scorer.score(texts=text(n))[0], range(start, start + CALLS // 4))
            assert all(row.status == "ok" for row in rows)
            files = f"{process.num_fds()} files open, {len(process.memory_maps())} mapped"
            held = f"{process.memory_info().rss / 1e6:.0f} MB, {files}"
            print(f"After {start + CALLS // 4:,} calls from {THREADS} threads: {held}", flush=True)
        cold = milliseconds(partial(coherence.score, model="fast"), range(CALLS, CALLS + 5))
        for store in True, False:
            warm = milliseconds(partial(scorer.score, store=store), range(2 * CALLS, 2 * CALLS + 200))
            print(f"store={store}: {warm:.1f} ms a call, {cold / warm:.0f} times as fast as coherence.score")
    coherence.corpus_drop("texts")
