"""Load 2.4 and 24 million generated facts, beside Neo4j's bare importer, and link documents to them.

Needs about 12 GB of disk. The tables go to docs/knowledge.md.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from workspace import Workspace, arguments, publish

from coherence import process, server
from coherence.graph import Document
from coherence.knowledge.linking import Linker
from coherence.store import mirror
from coherence.store.database import connected
from coherence.text.parser import Parser
from coherence.text.readers import Passage, read_texts

SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


def word(number: int) -> str:
    letters = ""
    while number or not letters:
        number, digit = divmod(number, len(SYLLABLES))
        letters += SYLLABLES[digit]
    return letters


def zipf(rng: np.random.Generator, values: int, draws: int) -> np.ndarray:
    """Ranks whose chance falls as 1 / rank."""
    return (values ** rng.random(draws)).astype(np.int64) - 1


def generate(folder: Path, facts: int, hubs: list[str]) -> None:
    """A sixth in YAGO's layout and the rest in ReVerb's, as in the paper, and all again as the importer's CSV."""
    rng = np.random.default_rng(0)
    names = hubs + [f"{word(i // 5000 + 70)} {word(i % 5000 + 4900)}".title() for i in range(facts // 8)]
    lower, iris = [name.lower() for name in names], [f"<{name.replace(' ', '_')}>" for name in names]
    relations = [f"is {word(i)} of" for i in range(facts // 40)]
    used = np.zeros(len(names), bool)
    with (
        (folder / "yago.tsv").open("w", encoding="utf-8") as yago,
        (folder / "reverb.txt").open("w", encoding="utf-8") as reverb,
        (folder / "facts.csv").open("w", encoding="utf-8") as ready,
    ):
        ready.write(":START_ID,:END_ID,predicate,source,count:long\n")
        for start in range(0, facts, 100_000):
            in_yago = start < facts // 6
            # Half the subjects are drawn evenly, which gives the long tail of names and keeps repeats rare.
            a = np.where(
                rng.random(100_000) < 0.5,
                zipf(rng, len(names), 100_000),
                rng.integers(len(names), size=100_000),
            )
            b, p = zipf(rng, len(names), 100_000), zipf(rng, 100 if in_yago else len(relations), 100_000)
            used[a] = used[b] = True
            rows = list(
                zip(a.tolist(), b.tolist(), p.tolist(), (zipf(rng, 6, 100_000) + 1).tolist(), strict=True)
            )
            if in_yago:
                yago.write("".join([f"\t{iris[a]}\t<relation{p}>\t{iris[b]}\t\n" for a, b, p, _ in rows]))
                ready.write("".join([f"{a},{b},relation{p},yago,1\n" for a, b, p, _ in rows]))
                continue
            lines = [
                f"{i}\t{names[a]}\t{relations[p]}\t{names[b]}\t{lower[a]}\t{relations[p]}\t{lower[b]}\t{n}\t0.93\thttp://a.example/{i}\n"
                for i, (a, b, p, n) in enumerate(rows, start)
            ]
            reverb.write("".join(lines))
            ready.write("".join([f"{a},{b},{relations[p]},reverb,{n}\n" for a, b, p, n in rows]))
    with (folder / "entities.csv").open("w", encoding="utf-8") as file:
        file.write(":ID,name\n")
        file.writelines(f"{i},{names[i]}\n" for i in np.flatnonzero(used).tolist())


def bare_import(folder: Path) -> float:
    files = f"--nodes=Entity={folder / 'entities.csv'}", f"--relationships=FACT={folder / 'facts.csv'}"
    seconds = 0.0
    # The exception discards the new store, which is not wanted.
    with suppress(InterruptedError), server.rebuild() as staging:
        start = time.perf_counter()
        staging.run_importer([*files, "--id-type=integer"])
        seconds = time.perf_counter() - start
        raise InterruptedError
    return seconds


def load(folder: Path) -> tuple[float, float]:
    """Seconds, and the peak GB of the command, the importer and the server together."""
    command = [sys.executable, "-m", "coherence"]
    subprocess.run([*command, "db", "start"], check=True, stdout=subprocess.DEVNULL)
    start, peak = time.perf_counter(), 0
    loading = subprocess.Popen([*command, "ingest-kb", folder / "yago.tsv", folder / "reverb.txt"])
    while loading.poll() is None:
        ours = [
            p
            for p in psutil.process_iter(["cmdline", "memory_info"])
            if str(folder) in " ".join(p.info["cmdline"] or ())
        ]
        peak = max(peak, sum(p.info["memory_info"].rss for p in ours))
        time.sleep(0.5)
    assert loading.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def link(texts: list[Passage]) -> tuple[int, float, float, float]:
    """The facts stored, the milliseconds a document of parsing and of linking, and its links."""
    with connected() as database:
        snapshot = mirror.current(database)[0]
    start = time.process_time()
    documents = [d for d in Parser().parse(texts) if isinstance(d, Document)]
    parsed, linker = time.process_time(), Linker(snapshot.index)
    links = sum(len(linker.link(document).links) for document in documents)
    each = 1000 / len(documents)
    return (
        snapshot.facts,
        (parsed - start) * each,
        (time.process_time() - parsed) * each,
        links / len(documents),
    )


def main() -> None:
    options = arguments(__doc__)
    options.add_argument("--facts", type=int, nargs="+", default=[2_400_000, 24_000_000])
    given = options.parse_args()
    process.claim()
    space = Workspace(given.data, given.work)
    texts = [
        t
        for t in islice(read_texts([space.corpus("wikipedia_sections/test")]), 300)
        if isinstance(t, Passage)
    ]
    keys = Counter(
        p.key
        for d in Parser().parse(texts)
        if isinstance(d, Document)
        for s in d.sentences
        for p in s.phrases
    )
    rows = []
    for facts in given.facts:
        folder = space.work / f"scale-{facts}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.environ.pop("NEO4J_URI", None)
        os.environ["COHERENCE_HOME"] = str(folder / "home")
        try:
            generate(folder, facts, [key for key, _ in keys.most_common()])
            bare = bare_import(folder)
            seconds, memory = load(folder)
            stored, parsing, linking, links = link(texts)
            with connected() as database:
                shutil.rmtree(mirror.mark(database)[0].folder.parent)
        finally:
            server.stop()
            shutil.rmtree(folder)
        loading = f"{bare:.0f} s", f"{seconds:.0f} s", f"{seconds / bare:.1f}", f"{memory:.1f} GB"
        rows.append(
            [f"{facts:,}", f"{stored:,}", *loading, f"{parsing:.1f} ms", f"{linking:.1f} ms", f"{links:.0f}"]
        )
        print(rows[-1], flush=True)
    header = [
        "Rows",
        "Facts stored",
        "Bare importer",
        "`ingest-kb`",
        "Ratio",
        "Peak memory",
        "Parsing",
        "Linking",
        "Links",
    ]
    publish("knowledge.md", "scale", header, rows)


if __name__ == "__main__":
    main()
