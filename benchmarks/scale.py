"""Link documents to 2.4 and 24 million generated facts, and load those beside Neo4j's bare importer.

Loading needs about 12 GB of disk; `--only linking` needs 2 GB and no Neo4j.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from workspace import Workspace, arguments, publish

import coherence
from coherence.db import server
from coherence.db.versions import read_snapshot, write_snapshot
from coherence.graph import Document
from coherence.linking.linker import Linker
from coherence.linking.table import FactTable, TableBuilder
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.parser import Parser
from coherence.readers import Passage, read_texts
from coherence.runtime import files as folders
from coherence.scoring.parallel import pool

STEP = 100_000
YAGO_RELATIONS = 100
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


class Base:
    """A sixth of the rows are YAGO's and the rest ReVerb's, as in the paper."""

    def __init__(self, facts: int, phrases: Counter[str]) -> None:
        self.facts = facts
        # No path starts at a hub, so half of the phrases that occur once go to the far end of the tail.
        rare = dict.fromkeys([name for name, count in phrases.items() if count == 1][::2])
        hubs = [name for name, _ in phrases.most_common() if name not in rare]
        made_up = (f"{word(i // 5000 + 70)} {word(i % 5000 + 4900)}".title() for i in range(facts // 8))
        self.names = list(dict.fromkeys([*hubs, *made_up, *rare]))
        self.relations = [f"is {word(i)} of" for i in range(facts // 40)]

    def steps(self) -> Iterator[tuple[bool, np.ndarray]]:
        """Whether they are YAGO's, and the subjects, predicates, objects and counts of some rows."""
        rng, names = np.random.default_rng(0), len(self.names)
        for start in range(0, self.facts, STEP):
            in_yago = start < self.facts // 6
            # Half the subjects are drawn evenly, which gives the long tail of names and keeps repeats rare.
            a = np.where(rng.random(STEP) < 0.5, zipf(rng, names, STEP), rng.integers(names, size=STEP))
            b, p = zipf(rng, names, STEP), zipf(rng, YAGO_RELATIONS if in_yago else len(self.relations), STEP)
            n = zipf(rng, 6, STEP) + 1
            yield in_yago, np.array([a, p, b, np.ones_like(n) if in_yago else n], np.int32)

    def table(self) -> FactTable:
        """Made directly, since reading the rows from files would take most of the time."""
        predicates = ["", *(f"relation{p}" for p in range(YAGO_RELATIONS)), *self.relations]
        rows = np.hstack(
            [
                np.array(
                    [np.full(STEP, not yago), a, p + (1 if yago else 1 + YAGO_RELATIONS), b, n], np.int32
                )
                for yago, (a, p, b, n) in self.steps()
            ]
        )
        return TableBuilder(FactTable(["yago", "reverb"], self.names, predicates, rows)).finish().table

    def write(self, folder: Path) -> None:
        """In the two layouts, and all again as the importer's CSV."""
        names, relations = self.names, self.relations
        lower, iris = [name.lower() for name in names], [f"<{name.replace(' ', '_')}>" for name in names]
        used = np.zeros(len(names), bool)
        with (
            (folder / "yago.tsv").open("w", encoding="utf-8") as yago,
            (folder / "reverb.txt").open("w", encoding="utf-8") as reverb,
            (folder / "facts.csv").open("w", encoding="utf-8") as ready,
        ):
            ready.write(":START_ID,:END_ID,predicate,source,count:long\n")
            for step, (in_yago, columns) in enumerate(self.steps()):
                used[columns[0]] = used[columns[2]] = True
                rows = columns.T.tolist()
                if in_yago:
                    yago.write("".join([f"\t{iris[a]}\t<relation{p}>\t{iris[b]}\t\n" for a, p, b, _ in rows]))
                    ready.write("".join([f"{a},{b},relation{p},yago,1\n" for a, p, b, _ in rows]))
                    continue
                lines = [
                    f"{i}\t{names[a]}\t{relations[p]}\t{names[b]}\t{lower[a]}\t{relations[p]}\t{lower[b]}\t{n}\t0.93\thttp://a.example/{i}\n"
                    for i, (a, p, b, n) in enumerate(rows, step * STEP)
                ]
                reverb.write("".join(lines))
                ready.write("".join([f"{a},{b},{relations[p]},reverb,{n}\n" for a, p, b, n in rows]))
        with (folder / "entities.csv").open("w", encoding="utf-8") as file:
            file.write(":ID,name\n")
            file.writelines(f"{i},{names[i]}\n" for i in np.flatnonzero(used).tolist())


def bare_import(folder: Path) -> float:
    files = f"--nodes=Entity={folder / 'entities.csv'}", f"--relationships=FACT={folder / 'facts.csv'}"
    seconds, home = 0.0, server.Home()
    # The exception discards the new store, which is not wanted.
    with server.locked(home), suppress(InterruptedError), server.rebuild(home) as staging:
        start = time.perf_counter()
        staging.run_importer([*files, "--id-type=integer"])
        seconds = time.perf_counter() - start
        raise InterruptedError
    return seconds


def load(folder: Path) -> tuple[float, float]:
    """Seconds, and the peak GB of the command, the importer and the server together."""
    command = [sys.executable, "-m", "coherence"]
    subprocess.run([*command, "kb", "list"], check=True, stdout=subprocess.DEVNULL)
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


def loading(base: Base, folder: Path) -> list[str]:
    os.environ.pop("NEO4J_URI", None)
    os.environ["COHERENCE_HOME"] = str(folder / "home")
    indexes = folders.cache() / "knowledge"
    try:
        base.write(folder)
        bare = bare_import(folder)
        seconds, memory = load(folder)
        stored = sum(source.facts for source in coherence.kb_list())
        shutil.rmtree(indexes / coherence.query("MATCH (s:CoherenceStore) RETURN s.id AS id")[0]["id"])
    finally:
        server.stop()
    times = f"{bare:.0f} s", f"{seconds:.0f} s", f"{seconds / bare:.1f}"
    return [f"{base.facts:,}", f"{stored:,}", *times, f"{memory:.1f} GB"]


def parsed(parser: Parser, texts: list[Passage]) -> list[Document]:
    return [document for document in parser.parse(texts) if isinstance(document, Document)]


def linking(base: Base, folder: Path, texts: list[Passage]) -> list[str]:
    write_snapshot(folder / "index", base.table())
    # A worker has one thread. Here NumPy's idle ones would spin, and triple the CPU time of parsing.
    with pool(None, 1) as worker:
        return worker.submit(timed, folder / "index", texts).result()


def timed(index: Path, texts: list[Passage]) -> list[str]:
    """With the parser loaded and the index mapped, but no word or name yet remembered."""
    snapshot, parser = read_snapshot(index), Parser()
    parsed(parser, texts[:1])
    linker, parsing, linked, graphs = Linker(snapshot.index), 0.0, 0.0, []
    # In turns, so that a change in the machine's speed meets both.
    for first in range(0, len(texts), 30):
        start = time.process_time()
        documents = parsed(parser, texts[first : first + 30])
        parsing += time.process_time() - start
        documents = list(map(resolve_aliases, documents))
        start = time.process_time()
        graphs += [linker.link(document, as_written=True) for document in documents]
        linked += time.process_time() - start
    links = [link for graph in graphs for link in graph.links]
    return [
        f"{sum(facts for facts, _ in snapshot.sources.values()):,}",
        *(f"{1000 * seconds / len(graphs):.1f} ms" for seconds in (parsing, linked)),
        f"{linked / parsing:.0%}",
        f"{len(links) / len(graphs):.1f}",
        f"{sum(bool(link.via) for link in links) / len(graphs):.1f}",
    ]


def main() -> None:
    options = arguments(__doc__)
    options.add_argument("--facts", type=int, nargs="+", default=[2_400_000, 24_000_000])
    options.add_argument("--only", choices=["linking", "loading"])
    given = options.parse_args()
    space = Workspace(given.data, given.work)
    read = islice(read_texts([space.corpus("wikipedia_sections/test")]), 300)
    texts = [text for text in read if isinstance(text, Passage)]
    found = (p for d in parsed(space.parser, texts) for s in d.sentences for p in s.phrases)
    phrases = Counter(phrase.key.title() if phrase.proper else phrase.key for phrase in found)

    def rows(measure: Callable[[Base, Path], list[str]]) -> Iterator[list[str]]:
        for facts in given.facts:
            with tempfile.TemporaryDirectory(dir=space.work) as folder:
                yield measure(Base(facts, phrases), Path(folder).resolve())

    if given.only != "loading":
        header = ["Facts", "Parsing", "Linking", "Linking's share of parsing", "Links", "Of those, paths"]
        publish("linking", header, rows(partial(linking, texts=texts)))
    if given.only != "linking":
        header = ["Rows", "Facts stored", "Bare importer", "`ingest-kb`", "Ratio", "Peak memory"]
        publish("scale", header, rows(loading))
