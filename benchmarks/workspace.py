"""What the benchmarks share: the data, a folder for what is slow to make, and the tables in docs/."""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from xxhash import xxh3_64_hexdigest

import coherence
import kb_loaders
from coherence.db import STARTER
from coherence.graph import Document, DocumentGraph, GraphWithMeta, exports
from coherence.linking.index import LinkIndex
from coherence.linking.linker import Linker
from coherence.linking.table import FactTable, TableBuilder
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.parser import Parser
from coherence.runtime.release import built_by

ROOT = Path(__file__).parent.parent
# Files under kb/ that hold no triples, or the same ones as a derived file beside them or as the starter.
_NOT_FACTS = re.compile(r"^wordnet/|SOURCE|2id\.|\.dict|_trip\.|schema")
_PUBLISHED = [ROOT / "docs" / "benchmarks.md"]
SAMPLES = {"none": [], "starter": [], "open": ["yago*", "conceptnet*"], "samples": ["*"], "all": ["*"]}


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "data", type=Path, help="the folder that holds corpora/ and kb/ (see docs/benchmarks.md)"
    )
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "benchmarks", help="kept between runs")
    return parser


class Workspace:
    """A corpus is parsed once, and then linked to each knowledge setting, as `coherence export` would."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work.absolute()
        self.work.mkdir(parents=True, exist_ok=True)
        self.table, self.linker, self.parser = cache(self._table), cache(self._linker), Parser()

    def corpus(self, name: str) -> Path:
        return self.data / "corpora" / f"{name}.jsonl.gz"

    def fact_files(self, knowledge: str) -> list[Path]:
        found = (
            file for pattern in SAMPLES[knowledge] for file in sorted(self.data.glob(f"kb/{pattern}/**/*"))
        )
        files = [
            file
            for file in found
            if file.is_file() and not _NOT_FACTS.search(f"{file.parent.name}/{file.name}")
        ]
        return [*files, STARTER] if knowledge in ("starter", "open", "all") else files

    def source(self, file: Path) -> str:
        return "starter" if file == STARTER else file.relative_to(self.data / "kb").parts[0]

    def _table(self, knowledge: str) -> FactTable:
        builder = TableBuilder()
        for file in self.fact_files(knowledge):
            builder.add(self.source(file), kb_loaders.read(file, kb_loaders.Options(), kb_loaders.Report()))
        return builder.finish().table

    def _linker(self, knowledge: str) -> tuple[Linker, str]:
        table = self.table(knowledge)
        return Linker(LinkIndex.build(table)), table.digest()

    def link(self, knowledge: str) -> Callable[[Document], DocumentGraph]:
        return lambda document: self.linker(knowledge)[0].link(resolve_aliases(document))

    def graphs(self, name: str, knowledge: str = "none", limit: int | None = None) -> Path:
        """An npz export of a corpus, or of its first documents."""
        facts = "" if knowledge == "none" else self.linker(knowledge)[1]
        content = xxh3_64_hexdigest(self.corpus(name).read_bytes() + f"{built_by()} {facts} {limit}".encode())
        path = self.work / f"{name.replace('/', '-')}-{knowledge}-{content}.npz"
        if path.exists():
            return path
        if knowledge == "none" and not limit:
            coherence.export(self.corpus(name), to="npz", output=path, knowledge=False)
        else:
            plain = (built for built, _ in zip(self.read(name), range(limit or sys.maxsize), strict=False))
            exports.write_npz([self.linked(built, knowledge) for built in plain], path)
        return path

    def read(self, name: str, knowledge: str = "none") -> Iterable[GraphWithMeta]:
        return exports.read_export(self.graphs(name, knowledge))

    def linked(self, built: GraphWithMeta, knowledge: str) -> GraphWithMeta:
        if knowledge == "none":
            return built
        linker, digest = self.linker(knowledge)
        settings = {
            "parser": built.settings["parser"],
            "match": "partial",
            "relatedness": "specific",
            "knowledge": digest,
        }
        return replace(built, graph=linker.link(built.graph.document), settings=settings)

    def path_for(self, name: str, inputs: Iterable[Path], *settings: object) -> Path:
        """Where to keep what this code makes of these files' content, with these settings."""
        content = [built_by(), *(xxh3_64_hexdigest(file.read_bytes()) for file in inputs), settings]
        return self.work / f"{xxh3_64_hexdigest(repr(content).encode())}-{name}"

    def peer_python(self) -> Path:
        """TextDescriptives pins an older NumPy, so it gets an environment of its own."""
        folder = self.work / "peer"
        if not folder.exists():
            subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
            subprocess.run(
                ["uv", "pip", "install", "-q", "-p", folder, "textdescriptives==2.8.4", "click"], check=True
            )
        return folder / "bin" / "python"


def print_only() -> None:
    """The manual's tables are for the default model and the test files."""
    _PUBLISHED.clear()


def publish(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and put it between its two markers in docs/benchmarks.md, if that has them."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(table, flush=True)
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    for path in _PUBLISHED:
        before, found, rest = path.read_text(encoding="utf-8").partition(start)
        if found:
            path.write_text(before + start + table + rest[rest.index(end) :], encoding="utf-8")
