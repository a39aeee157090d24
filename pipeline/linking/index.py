"""The linker's index of a knowledge base: names, degrees and adjacency lists, in memory-mappable arrays."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kb_loaders.labels import PREFERRED, is_opaque

from ..graph import Ints, names
from .table import COUNT, OBJECT, PREDICATE, SUBJECT, FactTable, Hashes, text_hash, text_hashes

# Of the index's files and of the name keys in them. An index of another layout is rebuilt, never migrated.
LAYOUT = 4
# The longest adjacency list. An entity whose list is full is a hub.
MAX_NEIGHBOURS = 64
Int32s = NDArray[np.int32]


def packed(texts: Sequence[str]) -> tuple[NDArray[np.uint8], Ints]:
    """Strings as their bytes end to end, and where each starts."""
    sizes = np.fromiter((len(text.encode()) for text in texts), np.int64, len(texts))
    return np.frombuffer("".join(texts).encode(), np.uint8), np.concatenate([[0], np.cumsum(sizes)])


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The ranges [start, start + size), end to end."""
    return np.asarray(np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))


class _KeyList:
    """Hashed keys and their entities, gathered for binary search."""

    def __init__(self) -> None:
        self._hashes, self._entities = array("Q"), array("i")

    def add(self, key: str, entity: int) -> None:
        self._hashes.append(text_hash(key))
        self._entities.append(entity)

    def arrays(self) -> tuple[Hashes, Int32s]:
        hashes = np.frombuffer(self._hashes, np.uint64)
        order = np.argsort(hashes)
        return hashes[order], np.frombuffer(self._entities, np.int32)[order]


def _pairs(subject: Int32s, other: Int32s, counts: Int32s, degree: Ints) -> tuple[Ints, Int32s, Ints]:
    """Each related pair once, filed under whichever of the two has fewer facts.

    A hub then lists only the bigger hubs, so that no list is long however many facts it has.
    """
    rank = np.empty(len(degree), np.int32)
    rank[np.argsort(degree, kind="stable")] = np.arange(len(degree), dtype=np.int32)
    swap = rank[subject] > rank[other]
    keys = np.where(swap, other, subject).astype(np.int64) << 32
    keys |= np.where(swap, subject, other)
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    totals = np.add.reduceat(counts[order], starts, dtype=np.int64)
    keys = keys[starts]
    return np.searchsorted(keys, np.arange(len(degree) + 1) << 32), keys.astype(np.int32), totals


def _adjacency_lists(table: FactTable, facts: NDArray[np.bool_]) -> tuple[Ints, Int32s, Int32s]:
    """Adjacency lists: where each starts, the neighbours, and the roles: 2 * predicate, plus 1 for its object."""
    subject, other, predicate = (table.rows[column][facts] for column in (SUBJECT, OBJECT, PREDICATE))
    # Which of a hub's facts are listed must depend on the facts alone, and not on the order of loading.
    rank = (text_hashes(table.names) >> np.uint64(33)).astype(np.int32)
    others = np.concatenate([other, subject])
    keys = np.concatenate([subject, other]).astype(np.int64)
    sizes = np.bincount(keys, minlength=len(rank))
    keys <<= 32
    keys |= rank[others]
    del subject, other
    order = np.argsort(keys)
    del keys
    listed = sizes.clip(max=MAX_NEIGHBOURS)
    order = order[ranges(np.cumsum(sizes) - sizes, listed)]
    roles = np.concatenate([2 * predicate, 2 * predicate + 1])[order]
    return np.concatenate([[0], np.cumsum(listed)]), others[order], roles


def _labels(table: FactTable) -> dict[int, int]:
    """The alias that stands for each opaque id: the preferred one, or else the first in the alphabet."""
    found: dict[int, int] = {}
    aliases, texts = table.are_aliases(), table.names
    for entity, alias in zip(table.rows[SUBJECT][aliases], table.rows[OBJECT][aliases], strict=True):
        if texts[alias].endswith(PREFERRED) or (is_opaque(texts[entity]) and not is_opaque(texts[alias])):
            rivals = alias, found.get(entity, alias)
            found[entity] = min(rivals, key=lambda n: (not texts[n].endswith(PREFERRED), texts[n]))
    return found


@dataclass(frozen=True)
class LinkIndex:
    name_bytes: NDArray[np.uint8]
    name_starts: Ints
    degree: Ints  # facts of each entity, by their counts
    total: Ints  # [1]: all facts, by their counts
    key_hashes: Hashes  # whole names and aliases
    key_entities: Int32s
    tail_hashes: Hashes  # names with leading words, or a company's suffix, dropped
    tail_entities: Int32s
    pair_starts: Ints
    pair_others: Int32s
    pair_counts: Ints
    list_starts: Ints
    list_others: Int32s
    list_roles: Int32s
    role_bytes: NDArray[np.uint8]
    role_starts: Ints
    labels: Int32s  # for each name, the one that people know it by, which for most is itself
    id_hashes: Hashes  # the names that have another
    id_entities: Int32s

    @classmethod
    def build(cls, table: FactTable) -> "LinkIndex":
        aliases = table.are_aliases()
        facts = ~aliases & (table.rows[SUBJECT] != table.rows[OBJECT])
        subject, other, counts = (table.rows[column][facts] for column in (SUBJECT, OBJECT, COUNT))
        size = len(table.names)
        degree = (np.bincount(subject, counts, size) + np.bincount(other, counts, size)).astype(np.int64)
        pairs = _pairs(subject, other, counts, degree)
        del subject, other
        lists = _adjacency_lists(table, facts)

        keys, tails, ids = _KeyList(), _KeyList(), _KeyList()
        labelled = _labels(table)
        labels = np.arange(size, dtype=np.int32)
        for entity, alias in labelled.items():
            labels[entity] = alias
            ids.add(table.names[entity], entity)
        for entity in np.flatnonzero(degree).tolist():
            # A label is matched as a name is, so that `Curie` finds the id of Marie Curie.
            label = table.names[labelled[entity]].removesuffix(PREFERRED) if entity in labelled else ""
            for key in names.name_keys(table.names[entity]) + (names.name_keys(label) if label else ()):
                keys.add(key, entity)
                for tail in {*names.tails(key), names.without_suffixes(key)} - {key}:
                    tails.add(tail, entity)
        aliases &= (degree[table.rows[SUBJECT]] > 0) & (labels[table.rows[SUBJECT]] != table.rows[OBJECT])
        for entity, alias in zip(table.rows[SUBJECT][aliases], table.rows[OBJECT][aliases], strict=True):
            for key in names.name_keys(table.names[alias]):
                keys.add(key, entity)
        entities = *packed(table.names), degree, np.array([counts.sum(dtype=np.int64)])
        edges = *pairs, *lists, *packed(table.predicates)
        arrays = *entities, *keys.arrays(), *tails.arrays(), *edges, labels, *ids.arrays()
        return cls(*arrays)

    @cached_property
    def _views(self) -> "dict[str, memoryview[int]]":
        """One value is read several times faster through these than through NumPy."""
        return {field.name: getattr(self, field.name).data for field in fields(self)}

    def name(self, entity: int) -> str:
        starts = self._views["name_starts"]
        return str(self._views["name_bytes"][starts[entity] : starts[entity + 1]], "utf-8")

    def label(self, entity: int) -> str:
        """Its name, or the label of an opaque id."""
        return self.name(self._views["labels"][entity]).removesuffix(PREFERRED)

    def label_of(self, name: str) -> str:
        """The same for a stored name or predicate. Only in a predicate do underscores stay."""
        found = self._views["id_entities"][_search(self._views["id_hashes"], name.replace("_", " "))]
        return self.label(found[0]) if found else name

    def predicate(self, role: int) -> str:
        """Its label, if it has one."""
        start, end = self.role_starts[role // 2 : role // 2 + 2]
        return self.label_of(self.role_bytes[start:end].tobytes().decode())

    def listed(self, entities: Ints) -> Ints:
        """The length of each one's adjacency list."""
        return np.asarray(self.list_starts[entities + 1] - self.list_starts[entities])

    def neighbours(self, entity: int) -> tuple[Sequence[int], Sequence[int]]:
        """Its adjacency list: the other entities, and this one's roles."""
        views = self._views
        start, end = views["list_starts"][entity : entity + 2]
        return views["list_others"][start:end], views["list_roles"][start:end]

    def facts(self, entity: int) -> int:
        return self._views["degree"][entity]

    def named(self, key: str) -> Sequence[int]:
        """The entities with this key as a name or an alias."""
        return self._views["key_entities"][_search(self._views["key_hashes"], key)]

    def ending_in(self, key: str) -> Sequence[int]:
        """The entities whose name is this key after further words, or before a suffix."""
        return self._views["tail_entities"][_search(self._views["tail_hashes"], key)]

    def related(self, entities: Ints) -> tuple[Ints, Ints, Ints]:
        """The related pairs among sorted, distinct entities: their two positions, and their count."""
        starts = self.pair_starts[entities]
        sizes = self.pair_starts[entities + 1] - starts
        rows = ranges(starts, sizes)
        others = self.pair_others[rows]
        wanted = np.zeros(len(self.degree), bool)
        wanted[entities] = True
        hits = np.flatnonzero(wanted[others])
        first = np.searchsorted(np.cumsum(sizes), hits, side="right")
        return first, np.searchsorted(entities, others[hits]), self.pair_counts[rows[hits]]


def _search(hashes: Sequence[int], key: str) -> slice:
    start = bisect_left(hashes, wanted := text_hash(key))
    found = start < len(hashes) and hashes[start] == wanted
    return slice(start, bisect_right(hashes, wanted, start) if found else start)
