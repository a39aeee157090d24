"""Whole-process times of `coherence score` beside TextDescriptives, on the same cores. Run it on a quiet machine.

The tables and the plot go to docs/speed.md.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from matplotlib.figure import Figure
from workspace import ROOT, Workspace, arguments, publish

import coherence
from coherence.run.spreading import cores
from coherence.text.spacy_model import model_path

COHERENCE = Path(sys.executable).with_name("coherence")
FAST = "--model", "fast"
REACHABILITY = "--method", "reachability", "--no-store"


class Run(NamedTuple):
    seconds: float
    peak: float  # GB, of the process and its workers


def timed(*command: object) -> Run:
    start, peak, ended = time.perf_counter(), 0, threading.Event()
    running = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.5):
            with suppress(psutil.Error):
                family = [first := psutil.Process(running.pid), *first.children(recursive=True)]
                peak = max(peak, sum(own.memory_info().rss for own in family))

    threading.Thread(target=watch, daemon=True).start()
    assert running.wait() == 0, command
    ended.set()
    return Run(time.perf_counter() - start, peak / 1e9)


def ours(path: Path, *options: str) -> Run:
    """A new corpus each time, so that nothing is found already stored."""
    return timed(COHERENCE, "score", path, "--corpus", f"run-{time.time_ns()}", "--format", "jsonl", *options)


def server() -> psutil.Process:
    mark = f"--home-dir={os.environ['COHERENCE_HOME']}"
    return next(own for own in psutil.process_iter(["cmdline"]) if mark in (own.info["cmdline"] or ()))


def written(path: Path, records: list[dict]) -> Path:
    path.write_text("".join(json.dumps(record | {"id": i}) + "\n" for i, record in enumerate(records)))
    return path


def listed(times: Sequence[float], digits: int = 1) -> str:
    return ", ".join(f"{seconds:.{digits}f}" for seconds in times) + " s"


def against_peer(space: Workspace, corpus: Path, short: Path, rounds: int) -> None:
    """The two sides take turns, so that a change in the machine's load meets both."""
    peer = space.peer_python(), Path(__file__).with_name("peer.py"), model_path("en_core_web_md"), "score"
    timed(*peer, short, 1)  # Fills the caches of bytecode and of the disk, as our first run did.
    whole = {
        "TextDescriptives": lambda: timed(*peer, corpus, cores()),
        "`score --model fast`": lambda: ours(corpus, *FAST),
        "`score --model fast --no-store`": lambda: ours(corpus, *FAST, "--no-store"),
        "`score --method reachability --no-store`": lambda: ours(corpus, *REACHABILITY),
    }
    turns = [[run().seconds for run in whole.values()] for _ in range(rounds)]
    theirs, *others = zip(*turns, strict=True)
    times = {f"Test corpus: {name}": (own, theirs) for name, own in zip(list(whole)[1:], others, strict=True)}
    cold = [(ours(short, *FAST).seconds, timed(*peer, short, 1).seconds) for _ in range(rounds)]
    times["One short file: `score --model fast`"] = tuple(zip(*cold, strict=True))
    rows = [
        [label, listed(a), listed(b), f"{np.median(b) / np.median(a):.2f}"] for label, (a, b) in times.items()
    ]
    rows.append(["`--help`", listed([timed(COHERENCE, "--help").seconds for _ in range(rounds)], 2), "", ""])
    publish("speed.md", "peer", ["Job", "coherence", "TextDescriptives", "Times as fast, by medians"], rows)


def against_size(space: Workspace, records: list[dict]) -> None:
    sentences = [s.text for built in space.read("wikipedia_sections/test") for s in built.graph.sentences]
    series = {
        "Documents": {n: list(islice(cycle(records), n)) for n in (200, 600, 2000)},
        "Sentences in one document": {n: [{"sentences": sentences[:n]}] for n in (500, 1500, 5000)},
    }
    rows, times = [], {label: {} for label in series}
    for label, inputs in series.items():
        for size, own in inputs.items():
            before, run = sum(server().cpu_times()[:2]), ours(written(space.work / "sized.jsonl", own), *FAST)
            used, memory = sum(server().cpu_times()[:2]) - before, server().memory_info().rss / 1e9
            times[label][size] = run.seconds
            rows.append(
                [
                    label,
                    f"{size:,}",
                    f"{run.seconds:.1f} s",
                    f"{run.peak:.2f} GB",
                    f"{used:.0f} s",
                    f"{memory:.2f} GB",
                ]
            )
    header = [
        "Input",
        "Size",
        "Time",
        "Peak memory, with workers",
        "Neo4j's CPU time",
        "Neo4j's memory afterwards",
    ]
    publish("speed.md", "size", header, rows)
    plot(times)


def plot(times: dict[str, dict[int, float]]) -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    for axes, (label, own) in zip(figure.subplots(1, len(times)), times.items(), strict=True):
        axes.plot(list(own), list(own.values()), marker="o")
        axes.set(xlabel=label, ylabel="Seconds", xlim=0, ylim=0)
    figure.savefig(ROOT / "docs" / "speed.png", dpi=100)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side on the corpus")
    asked = parser.parse_args()
    space = Workspace(asked.data, asked.work)
    corpus = space.corpus("wikipedia_sections/test")
    with gzip.open(corpus, "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    short = written(
        space.work / "short.jsonl", [{"text": (ROOT / "examples" / "lighthouse.txt").read_text()}]
    )
    for name in "NEO4J_URI", "PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS":
        os.environ.pop(name, None)
    os.environ["COHERENCE_HOME"] = str(home := space.work / "speed-home")
    try:
        print(
            f"First use, with the starter facts: {timed(COHERENCE, 'db', 'start').seconds:.0f} s", flush=True
        )
        ours(short, *FAST)
        against_peer(space, corpus, short, asked.rounds)
        against_size(space, records)
    finally:
        coherence.db_stop()
        shutil.rmtree(home)


if __name__ == "__main__":
    main()
