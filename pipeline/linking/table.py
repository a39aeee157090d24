"""A knowledge base as columns of integers, so that millions of facts can be merged and compared."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from kb_loaders import Alias, Fact

Rows = NDArray[np.int32]  # [5, rows]
Hashes = NDArray[np.uint64]
SOURCE, SUBJECT, PREDICATE, OBJECT, COUNT = range(5)
# An alias is a row with this predicate, whose object is the other name.
ALIAS = 0
_MAX_COUNT = 2**31 - 1


def text_hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def text_hashes(texts: Sequence[str]) -> Hashes:
    return np.fromiter(map(text_hash, texts), np.uint64, len(texts))


def _combine_hashes(columns: Iterable[NDArray[np.integer]], length: int) -> Hashes:
    mixed = np.zeros(length, np.uint64)
    for column in columns:
        mixed += column.astype(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _group_equal(rows: Rows) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """An order that brings equal facts together, and where each group starts in it."""
    order = np.argsort(_combine_hashes(rows[:COUNT], rows.shape[1]))
    starts = np.zeros(len(order), bool)
    starts[:1] = True
    for column in rows[:COUNT]:
        values = column[order]
        starts[1:] |= values[1:] != values[:-1]
    return order, np.flatnonzero(starts)


@dataclass(frozen=True)
class FactTable:
    sources: Sequence[str]
    names: Sequence[str]
    predicates: Sequence[str]
    rows: Rows

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    def where(self, keep: NDArray[np.bool_]) -> "FactTable":
        return FactTable(self.sources, self.names, self.predicates, self.rows[:, keep])

    def of_sources(self, sources: Container[str]) -> NDArray[np.bool_]:
        return np.isin(self.rows[SOURCE], [i for i, source in enumerate(self.sources) if source in sources])

    def are_aliases(self) -> NDArray[np.bool_]:
        return np.asarray(self.rows[PREDICATE] == ALIAS)

    def counts(self) -> tuple[int, int]:
        """The numbers of facts and of aliases."""
        aliases = int(self.are_aliases().sum())
        return len(self) - aliases, aliases

    def entities(self) -> NDArray[np.bool_]:
        """Which of the names are entities, and not only aliases."""
        used = np.zeros(len(self.names), bool)
        used[self.rows[SUBJECT]] = True
        used[self.rows[OBJECT][~self.are_aliases()]] = True
        return used

    def batches(self, size: int) -> Iterator[list[tuple[str, str, str, str, int]]]:
        """The rows as (source, subject, predicate, object, count)."""
        for start in range(0, len(self), size):
            yield [
                (self.sources[source], self.names[subject], self.predicates[predicate], self.names[other], n)
                for source, subject, predicate, other, n in self.rows[:, start : start + size].T.tolist()
            ]

    def _hash_chunks(self, *, counts: bool) -> Iterator[Hashes]:
        names, predicates = text_hashes(self.names), text_hashes(self.predicates)
        for start in range(0, len(self), 1 << 20):
            rows = self.rows[:, start : start + (1 << 20)]
            columns = names[rows[SUBJECT]], predicates[rows[PREDICATE]], names[rows[OBJECT]], rows[COUNT]
            yield _combine_hashes(columns if counts else columns[:-1], rows.shape[1])

    def row_hashes(self) -> Hashes:
        """Of each subject, predicate and object."""
        return np.concatenate([np.zeros(0, np.uint64), *self._hash_chunks(counts=False)])

    def digest(self) -> str:
        """A hash of the facts, whatever their order or the names of their sources."""
        total = sum(int(hashes.sum()) for hashes in self._hash_chunks(counts=True))
        return f"{total % 2**64:016x}"[:12]


@dataclass(frozen=True)
class Merged:
    """A table after a load, and which of its rows the load added, recounted, or has in none of its files."""

    table: FactTable
    added: NDArray[np.bool_]
    recounted: NDArray[np.bool_]
    unstated: NDArray[np.bool_]
    files: list[NDArray[np.int32]]  # for each file, the indices of its rows
    new: list[int]  # for each file, how many rows it was the first to add


def numbering(known: Iterable[str] = ()) -> defaultdict[str, int]:
    """Gives each new string the next number."""
    numbers = itertools.count()
    return defaultdict(numbers.__next__, zip(known, numbers, strict=False))


class TableBuilder:
    """Adds files to a table. Counts add up within a file; between files the highest wins."""

    def __init__(self, base: FactTable | None = None) -> None:
        self._sources = numbering(base.sources if base else ())
        self._names = numbering(base.names if base else ())
        self._predicates = numbering(base.predicates if base else ("",))
        self._parts = [base.rows if base else np.zeros((5, 0), np.int32)]

    def add(self, source: str, items: Iterable[Fact | Alias]) -> tuple[int, int]:
        """Add one file. Returns the numbers of distinct facts and aliases in it."""
        names, predicates = self._names, self._predicates
        flat = array("i")
        append = flat.fromlist
        for item in items:
            if isinstance(item, Fact):
                subject, predicate, other, n = item
                append(
                    [names[subject], predicates[predicate], names[other], n if n < _MAX_COUNT else _MAX_COUNT]
                )
            else:
                append([names[item.name], ALIAS, names[item.alias], 0])
        rows = np.empty((5, len(flat) // 4), np.int32)
        rows[SOURCE] = self._sources[source]
        rows[SUBJECT:] = np.frombuffer(flat, np.int32).reshape(-1, 4).T
        del flat, append
        order, starts = _group_equal(rows)
        counts = np.add.reduceat(rows[COUNT][order], starts, dtype=np.int64).clip(1, _MAX_COUNT)
        rows = rows[:, order[starts]]
        rows[COUNT] = counts
        self._parts.append(rows)
        aliases = int(np.count_nonzero(rows[PREDICATE] == ALIAS))
        return len(starts) - aliases, aliases

    def add_stored(self, stored: Iterable[Sequence[Any]]) -> None:
        """Add rows of (source, subject, predicate, object, count), as a database gives them."""
        sources, names, predicates = self._sources, self._names, self._predicates
        flat = array("i")
        for source, subject, predicate, other, n in stored:
            count = min(max(n, 1), _MAX_COUNT)
            flat.fromlist([sources[source], names[subject], predicates[predicate], names[other], count])
        self._parts.append(np.frombuffer(flat, np.int32).reshape(-1, 5).T)

    def finish(self, *, replacing: bool = False) -> Merged:
        """With `replacing`, the files' counts win even where the base has higher ones."""
        ends = np.cumsum([part.shape[1] for part in self._parts])
        rows = np.concatenate(self._parts, axis=1)
        self._parts.clear()
        order, starts = _group_equal(rows)
        stated = np.maximum.reduceat(np.where(order < ends[0], 0, rows[COUNT][order]), starts)
        first = np.minimum.reduceat(order, starts)
        # Neo4j stores and imports an entity's facts faster when they come together.
        by_subject = np.argsort(rows[SUBJECT][first], kind="stable")
        group_indices, indices = np.empty(len(starts), np.int32), np.empty(len(order), np.int32)
        group_indices[by_subject] = np.arange(len(starts), dtype=np.int32)
        indices[order] = np.repeat(group_indices, np.diff(starts, append=len(order)))
        del order, starts, group_indices
        first, stated = first[by_subject], stated[by_subject]
        rows = np.take(rows, first, axis=1)
        added, unstated = first >= ends[0], stated == 0
        counts = np.where(unstated, rows[COUNT], stated) if replacing else np.maximum(rows[COUNT], stated)
        recounted = ~added & (counts != rows[COUNT])
        rows[COUNT] = counts
        table = FactTable(list(self._sources), list(self._names), list(self._predicates), rows)
        new = np.diff([np.count_nonzero(first < end) for end in ends]).tolist()
        return Merged(table, added, recounted, unstated, np.split(indices, ends[:-1])[1:], new)
