"""A fact table and its link index, kept in a folder and mapped back without being read."""

import json
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .index import LinkIndex, packed
from .table import SOURCE, FactTable, text_hash


@dataclass(frozen=True)
class Snapshot:
    digest: str
    sources: dict[str, tuple[int, int]]  # facts and aliases
    index: LinkIndex
    _source_order: list[str]
    _arrays: dict[str, NDArray[Any]]

    @property
    def facts(self) -> int:
        return sum(facts for facts, _ in self.sources.values())

    def table(self) -> FactTable:
        names, predicates = (self._strings(kind) for kind in ("name", "predicate"))
        return FactTable(self._source_order, names, predicates, self._arrays["rows"])

    def _strings(self, kind: str) -> list[str]:
        joined = self._arrays[f"{kind}_bytes"].tobytes()
        return [
            joined[start:end].decode() for start, end in pairwise(self._arrays[f"{kind}_starts"].tolist())
        ]


def write_snapshot(folder: Path, table: FactTable) -> None:
    folder.mkdir(mode=0o700)
    index = LinkIndex.build(table)
    arrays = {field.name: getattr(index, field.name) for field in fields(index)}
    arrays["predicate_bytes"], arrays["predicate_starts"] = packed(table.predicates)
    for name, values in (arrays | {"rows": table.rows}).items():
        np.save(folder / f"{name}.npy", values)
    about = {"digest": table.digest(), "sources": _sizes(table), "files": _stamps(folder)}
    (folder / "about.json").write_text(json.dumps(about))


def _sizes(table: FactTable) -> list[tuple[str, int, int]]:
    size = len(table.sources)
    aliases = np.bincount(table.rows[SOURCE][table.are_aliases()], minlength=size)
    facts = np.bincount(table.rows[SOURCE], minlength=size) - aliases
    return list(zip(table.sources, facts.tolist(), aliases.tolist(), strict=True))


def fingerprint(table: FactTable) -> str:
    """A hash of the facts and of what each source has of them."""
    sources = sorted(row for row in _sizes(table) if any(row[1:]))
    return f"{table.digest()}{text_hash(json.dumps(sources)):016x}"


def _stamps(folder: Path) -> dict[str, list[int]]:
    """Enough to tell that a file has been written to, without reading it."""
    found = {file.name: file.stat() for file in folder.glob("*.npy")}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in found.items()}


def read_snapshot(folder: Path) -> Snapshot | None:
    """None if the folder is missing or damaged."""
    try:
        about = json.loads((folder / "about.json").read_text())
        if about["files"] != _stamps(folder):
            return None
        indexed = [field.name for field in fields(LinkIndex)]
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in [*indexed, "predicate_bytes", "predicate_starts", "rows"]
        }
    except (OSError, ValueError, EOFError, KeyError, TypeError):
        return None
    sources = {name: (facts, aliases) for name, facts, aliases in about["sources"] if facts or aliases}
    index = LinkIndex(*(arrays[name] for name in indexed))
    return Snapshot(about["digest"], sources, index, [name for name, _, _ in about["sources"]], arrays)
