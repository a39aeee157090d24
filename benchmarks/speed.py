"""Times of `coherence score` beside TextDescriptives, on the same cores. Run it on a quiet machine."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import held_out
import numpy as np
import psutil
from workspace import ROOT, Workspace, arguments, publish

import coherence
from coherence.nlp.spacy_model import model_path
from coherence.scoring.parallel import cores

COHERENCE = Path(sys.executable).with_name("coherence")
SHORT = ROOT / "examples" / "lighthouse.txt"
FAST = "--model", "fast"
REACHABILITY = "--method", "reachability", "--no-store"
FORMAT_2 = "--model", ROOT / "tests" / "promises" / "default-2.safetensors"
# The default model would take a quarter of an hour over the whole corpus.
SAMPLE = 200


class Run(NamedTuple):
    seconds: float
    peak: float  # GB, of the largest of the process and its workers
    own: float  # GB, the same without mapped files


Job = Callable[[], Run]


def timed(*command: object, **variables: str) -> Run:
    start, peak, own, ended = time.perf_counter(), 0, 0, threading.Event()
    words = [str(part) for part in command]
    running = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | variables)

    def watch() -> None:
        nonlocal peak, own
        while not ended.wait(0.5):
            with suppress(psutil.Error):
                family = [first := psutil.Process(running.pid), *first.children(recursive=True)]
                for used in (member.memory_info() for member in family):
                    peak, own = max(peak, used.rss), max(own, used.rss - used.shared)

    threading.Thread(target=watch, daemon=True).start()
    assert running.wait() == 0, command
    ended.set()
    return Run(time.perf_counter() - start, peak / 1e9, own / 1e9)


def ours(path: Path, *options: object) -> Run:
    """A new corpus each time, so that nothing is found already stored."""
    return timed(COHERENCE, "score", path, "--corpus", f"run-{time.time_ns()}", "--format", "jsonl", *options)


def server() -> psutil.Process:
    mark = f"--home-dir={os.environ['COHERENCE_HOME']}"
    return next(
        process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or ())
    )


def written(path: Path, records: list[dict]) -> Path:
    path.write_text("".join(json.dumps(record | {"id": i}) + "\n" for i, record in enumerate(records)))
    return path


def listed(times: Sequence[float], digits: int = 1) -> str:
    return ", ".join(f"{seconds:.{digits}f}" for seconds in times) + " s"


def in_turns(label: str, peer: Job, ours: dict[str, Job], rounds: int) -> list[list[str]]:
    """The sides take turns, so that a change in the machine's load meets both."""
    theirs, *others = zip(
        *([job().seconds for job in (peer, *ours.values())] for _ in range(rounds)), strict=True
    )
    return [
        [f"{label}: `{name}`", listed(times), listed(theirs), f"{np.median(theirs) / np.median(times):.2f}"]
        for name, times in zip(ours, others, strict=True)
    ]


def against_peer(space: Workspace, corpus: Path, records: list[dict], rounds: int) -> None:
    peer = partial(
        timed, space.peer_python(), Path(__file__).with_name("peer.py"), model_path("en_core_web_md"), "score"
    )
    short = written(space.work / "short.jsonl", [{"text": SHORT.read_text()}])
    sample = written(space.work / "sample.jsonl", random.Random(0).sample(records, SAMPLE))
    peer(short, 1)  # Fills the caches of bytecode and of the disk, as our first run did.
    one = {
        "score": partial(ours, SHORT),
        "score --model fast": partial(ours, SHORT, *FAST),
        "check": partial(timed, COHERENCE, "check", SHORT, COHERENCE_HOME=str(space.work / "no-home")),
    }
    whole = {
        "score --model fast": partial(ours, corpus, *FAST),
        "score --method reachability --no-store": partial(ours, corpus, *REACHABILITY),
    }
    default = cache(partial(ours, sample))
    rows = [
        *in_turns("One short file", partial(peer, short, 1), one, 5),
        *in_turns("All sections", partial(peer, corpus, cores()), whole, rounds),
        *in_turns(f"{SAMPLE} sections", partial(peer, sample, cores()), {"score": default}, 1),
    ]
    publish("peer", ["Job", "coherence", "TextDescriptives", "Times as fast, by medians"], rows)
    earlier = partial(ours, sample, *FORMAT_2)
    rows = in_turns(f"{SAMPLE} sections", earlier, {"score": default}, 1)
    publish("earlier", ["Job", "`standard`", "The default of format 2", "Times as fast"], rows)
    memory = [f"{default().peak:.2f} GB", f"{default().own:.2f} GB"]
    publish("memory", ["Resident, at its peak", "Its own"], [memory])


def against_size(space: Workspace, records: list[dict]) -> None:
    sentences = [s.text for document in held_out.parsed(records[:400]) for s in document.sentences]
    series = {
        "Documents": {n: list(islice(cycle(records), n)) for n in (200, 600, 2000)},
        "Sentences in one document": {n: [{"sentences": sentences[:n]}] for n in (500, 1500, 5000)},
    }
    rows = []
    for label, inputs in series.items():
        for size, sized in inputs.items():
            before, run = (
                sum(server().cpu_times()[:2]),
                ours(written(space.work / "sized.jsonl", sized), *FAST),
            )
            used, memory = sum(server().cpu_times()[:2]) - before, server().memory_info().rss / 1e9
            rows.append(
                [
                    label,
                    f"{size:,}",
                    f"{run.seconds:.1f} s",
                    f"{run.peak:.2f} GB",
                    f"{used:.1f} s",
                    f"{memory:.2f} GB",
                ]
            )
    header = [
        "Input",
        "Size",
        "Time",
        "Largest process",
        "Neo4j's CPU time",
        "Neo4j's memory afterwards",
    ]
    publish("size", header, rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side on the corpus")
    asked = parser.parse_args()
    space = Workspace(asked.data, asked.work)
    corpus = space.corpus("wikipedia_sections/test")
    records = held_out.records(corpus)
    for name in "NEO4J_URI", "PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS":
        os.environ.pop(name, None)
    os.environ["COHERENCE_HOME"] = str(home := space.work / "speed-home")
    try:
        timed(COHERENCE, "score", SHORT, "--no-store", "--no-knowledge")  # Fetches the models.
        first = timed(COHERENCE, "score", SHORT).seconds
        publish(
            "first",
            ["Job", "Time"],
            [["The first `score`, with no database yet", f"{first:.1f} s"]],
        )
        against_peer(space, corpus, records, asked.rounds)
        against_size(space, records)
    finally:
        coherence.db_stop()
        shutil.rmtree(home)
