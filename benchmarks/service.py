"""`coherence serve` under 32 clients beside the command, and the page's delay after an edit.

Run it on a quiet machine, with Chromium on PATH.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psutil
import requests
from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from workspace import Workspace, arguments, publish

import coherence
from coherence.readers import read_texts

COHERENCE = Path(sys.executable).with_name("coherence")
CLIENTS, WORDS = 32, 1_000
# From the edit to the first frame that shows its result, the page's wait for a pause included.
EDIT = """const [at, words] = arguments;
return new Promise((resolve) => {
  const field = document.getElementById("draft"), start = performance.now();
  new MutationObserver((_, watcher) => {
    watcher.disconnect();
    requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
  }).observe(document.getElementById("findings"), { childList: true });
  field.focus();
  field.setSelectionRange(at, at);
  document.execCommand("insertText", false, words);
})"""


@contextmanager
def served(model: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [COHERENCE, "serve", "--port", "0", "--model", model]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield (
                next(word for line in server.stderr for word in line.split() if word.startswith("http:")),
                server,
            )
        finally:
            server.terminate()
            print(server.stderr.read(), end="")


def by_command(file: Path, records: Sequence[dict], model: str) -> tuple[list[dict], float]:
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    start = time.perf_counter()
    command = [COHERENCE, "score", file, "--no-store", "--model", model, "--format", "jsonl"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return list(map(json.loads, printed.splitlines())), time.perf_counter() - start


def under_load(space: Workspace, model: str, seconds: float) -> list[object]:
    """No text comes again while the model could remember it. The command then scores the same ones."""
    texts = [passage.content for passage in read_texts([space.corpus("wikipedia_sections/train")])]
    numbers, rows, statuses, memory = count(), {}, Counter(), []

    def record(number: int) -> dict:
        return {"id": str(number), "text": texts[number % len(texts)]}

    def client(address: str, end: float) -> None:
        with requests.Session() as session:
            while time.perf_counter() < end:
                number = next(numbers)
                reply = session.post(f"{address}/v1/score", json={"documents": [record(number)]})
                statuses.update([reply.status_code])
                if reply.ok:
                    [rows[number]] = reply.json()["rows"]

    with served(model) as (address, server), ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        clients = [pool.submit(client, address, start + seconds) for _ in range(CLIENTS)]
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(f"{server.memory_info().rss / 1e6:,.0f}")
        for running in clients:
            running.result()
        rate = len(rows) / (time.perf_counter() - start)
    file = space.work / "served.jsonl"
    _, starting = by_command(file, [record(0)], model)
    printed, whole = by_command(file, [record(number) for number in rows], model)
    pairs = list(zip(rows.values(), printed, strict=True))
    unlike = Counter(name for ours, row in pairs for name in row if ours[name] != row[name])
    gap = max(abs((ours["score"] or 0) - (row["score"] or 0)) for ours, row in pairs)
    theirs = (len(rows) - 1) / (whole - starting)
    return [
        f"`{model}`, {seconds:.0f} s",
        f"{statuses.total():,}",
        statuses.total() - statuses[200],
        ", ".join(f"`{name}` in {number}" for name, number in unlike.items()) or "none",
        f"{gap:.0e}",
        ", ".join(memory),
        f"{rate:.1f}",
        f"{theirs:.1f}",
        f"{rate / theirs:.0%}",
    ]


def long_text(space: Workspace) -> str:
    """Paragraphs with no headings, so that the model sees one section."""
    paragraphs: list[str] = []
    for passage in read_texts([space.corpus("prose/textbook/dev")]):
        paragraphs.append(passage.content)
        if len(" ".join(paragraphs).split()) >= WORDS:
            break
    text = "\n\n".join(paragraphs)
    return text[
        : next(m.end() for m in re.finditer(r"\.(?=\s|$)", text) if len(text[: m.end()].split()) >= WORDS)
    ]


def after_edits(text: str, model: str, edits: int) -> list[object]:
    ends = [m.start() for m in re.finditer(r"(?<=[a-z]{3})\.\s", text)]
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "--headless", "--no-sandbox":
        options.add_argument(flag)
    with (
        served(model) as (address, server),
        Chrome(options, ChromeService(shutil.which("chromedriver"))) as page,
    ):
        page.get(address)
        first, before = page.execute_script(EDIT, 0, text), sum(server.cpu_times()[:2])
        # From the end backwards, so that the places still to come do not move.
        places = [ends[k * len(ends) // edits] for k in reversed(range(edits))]
        times = [page.execute_script(EDIT, at, ", in most cases") for at in places]
        used = (sum(server.cpu_times()[:2]) - before) / edits
    figures = first, statistics.median(times), max(times), used
    return [
        f"`{model}`",
        *(f"{figure:.2f} s" for figure in figures),
        f"{sum(t <= 1 for t in times)} of {edits}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="of load; the fast model gets a fifth")
    parser.add_argument("--edits", type=int, default=20)
    parser.add_argument("--only", choices=("load", "page"))
    asked = parser.parse_args()
    space = Workspace(asked.data, asked.work)
    os.environ.setdefault("COHERENCE_HOME", str(space.work / "service-home"))
    try:
        if asked.only != "load":
            rows = [after_edits(long_text(space), model, asked.edits) for model in ("standard", "fast")]
            header = [
                "Model",
                "After pasting",
                "After an edit, median",
                "Slowest",
                "CPU time an edit",
                "Within 1 s",
            ]
            publish("edits", header, rows)
        if asked.only != "page":
            rows = [
                under_load(space, "standard", asked.seconds),
                under_load(space, "fast", asked.seconds / 5),
            ]
            header = [
                "Model",
                "Requests",
                "Not 200",
                "Fields unlike the command's",
                "Largest gap in score",
                "MB after each fifth",
            ]
            publish("load", [*header, "Documents a second", "The command's", "Ratio"], rows)
    finally:
        coherence.db_stop()
