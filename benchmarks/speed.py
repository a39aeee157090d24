"""Whole-process times of `coherence score` beside TextDescriptives, on the same cores. Run it on a quiet machine.

The tables and the plot go to docs/speed.md.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
from matplotlib.figure import Figure
from workspace import ROOT, Workspace, arguments, publish

import coherence
from coherence.run.spreading import cores
from coherence.text.spacy_model import model_path

COHERENCE = Path(sys.executable).with_name("coherence")
FAST = "--method", "reachability", "--no-store"


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and the peak GB of the process and its workers."""
    start, peak = time.perf_counter(), 0
    running = psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            assert running.wait(0.5) == 0, command
            return time.perf_counter() - start, peak / 1e9
        with suppress(psutil.Error):
            peak = max(
                peak, sum(own.memory_info().rss for own in (running, *running.children(recursive=True)))
            )


def ours(path: Path, *options: str) -> tuple[float, float]:
    """A new corpus each time, so that nothing is found already stored."""
    return timed(COHERENCE, "score", path, "--corpus", f"run-{time.time_ns()}", "--format", "jsonl", *options)


def written(path: Path, records: list[dict]) -> Path:
    path.write_text("".join(json.dumps(record | {"id": i}) + "\n" for i, record in enumerate(records)))
    return path


def against_peer(space: Workspace, corpus: Path, short: Path) -> None:
    peer = space.peer_python(), Path(__file__).with_name("peer.py"), model_path("en_core_web_md"), "score"
    theirs, their_start = timed(*peer, corpus, cores())[0], min(timed(*peer, short, 1)[0] for _ in range(3))
    times = {
        "Test corpus: `score`": (ours(corpus)[0], theirs),
        "Test corpus: `score --no-store`": (ours(corpus, "--no-store")[0], theirs),
        "Test corpus: `score --method reachability --no-store`": (ours(corpus, *FAST)[0], theirs),
        "One short file, best of 3: `score`": (min(ours(short)[0] for _ in range(3)), their_start),
    }
    rows = [[label, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.2f}"] for label, (a, b) in times.items()]
    rows.append(
        ["`--help`, best of 5", f"{min(timed(COHERENCE, '--help')[0] for _ in range(5)):.2f} s", "", ""]
    )
    publish("speed.md", "peer", ["Job", "coherence", "TextDescriptives", "Times as fast"], rows)


def against_size(space: Workspace, records: list[dict]) -> None:
    sentences = [s.text for built in space.read("wikipedia_sections/test") for s in built.graph.sentences]
    series = {
        "Documents": {
            n: ours(written(space.work / "many.jsonl", list(islice(cycle(records), n)))) for n in (160, 1600)
        },
        "Sentences in one document": {
            n: ours(written(space.work / "long.jsonl", [{"sentences": sentences[:n]}])) for n in (500, 5000)
        },
    }
    rows = [
        [label, f"{n:,}", f"{seconds:.1f} s", f"{memory:.2f} GB"]
        for label, runs in series.items()
        for n, (seconds, memory) in runs.items()
    ]
    publish("speed.md", "size", ["Input", "Size", "Time", "Peak memory, all processes"], rows)
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for label, runs in series.items():
        axes.loglog(list(runs), [seconds for seconds, _ in runs.values()], marker="o", label=label)
    axes.loglog([150, 5000], [6, 200], ":", color="grey", label="Linear growth")
    axes.set(xlabel="Size", ylabel="Seconds")
    axes.legend()
    figure.savefig(ROOT / "docs" / "speed.png", dpi=100)


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    corpus = space.corpus("wikipedia_sections/test")
    with gzip.open(corpus, "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    short = written(
        space.work / "short.jsonl", [{"text": (ROOT / "examples" / "lighthouse.txt").read_text()}]
    )
    os.environ.pop("NEO4J_URI", None)
    os.environ["COHERENCE_HOME"] = str(home := space.work / "speed-home")
    try:
        print(f"First use, with the starter facts: {timed(COHERENCE, 'db', 'start')[0]:.0f} s", flush=True)
        ours(short)
        against_peer(space, corpus, short)
        against_size(space, records)
    finally:
        coherence.db_stop()
        shutil.rmtree(home)


if __name__ == "__main__":
    main()
