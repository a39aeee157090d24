"""Links a document's noun phrases to each other through facts."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..graph import WINDOW, Document, DocumentGraph, Floats, Ints, Link, names
from .index import LinkIndex, ranges
from .matching import Matcher

# The base is taken to hold this many facts more than it does, so that a tiny one still makes edges.
PRIOR_FACTS = 100_000
# Both chosen on dev data: see docs/methods.md.
THRESHOLD = 1.0
SCALE = 0.3
# A link keeps the entity pairs with the most facts as its evidence.
MOST_EVIDENCE = 3


def paper_relatedness(counts: Ints) -> Floats:
    """Equation 3 of Zhang et al.: log n over the document's highest log n, and 0 unless n > 2."""
    return np.where(counts > 2, np.log(counts) / np.log(counts.max(initial=3)), 0.0)


def specific_relatedness(counts: Ints, first: Floats, second: Floats, total: int) -> Floats:
    """How much more often two phrases are related than their numbers of facts would give by chance."""
    surprise = np.log(counts * (total + PRIOR_FACTS) / (first * second))
    return np.maximum(surprise - THRESHOLD, 0.0) * counts / (counts + 1) * SCALE


class Linker:
    def __init__(self, index: LinkIndex, *, match: str = "partial", relatedness: str = "specific") -> None:
        self.index, self._relatedness = index, relatedness
        # Not a method of this object: the cycle would keep the index mapped after its last use.
        self.matches = lru_cache(maxsize=50_000)(Matcher(index, match))
        self._name = lru_cache(maxsize=50_000)(index.name)

    def link(self, document: Document, *, as_written: bool = False) -> DocumentGraph:
        """With `as_written`, a long document gets only the links that can make an edge in its present order."""
        proper: defaultdict[str, bool] = defaultdict(bool)
        for sentence in document.sentences:
            for phrase in sentence.phrases:
                proper[phrase.key] |= phrase.proper
        # The paper's relatedness is relative to the whole document, and keeps few links anyway.
        if as_written and len(document.sentences) > 2 * WINDOW and self._relatedness != "paper":
            return DocumentGraph(document, self._near_links(document, proper))
        return DocumentGraph(document, self.links(proper))

    def _near_links(self, document: Document, proper: dict[str, bool]) -> tuple[Link, ...]:
        """All links grow with the square of the length; those within the window only with the length."""
        found: dict[tuple[str, str], Link] = {}
        for start in range(0, len(document.sentences) - WINDOW, WINDOW):
            part = document.sentences[start : start + 2 * WINDOW]
            places = [(phrase.key, i) for i, sentence in enumerate(part) for phrase in sentence.phrases]
            last, first = dict(places), dict(reversed(places))
            for link in self.links({key: proper[key] for key in last}):
                a, b = pair = link.first, link.second
                if first[a] - last[b] <= WINDOW and first[b] - last[a] <= WINDOW:
                    found.setdefault(pair, link)
        return tuple(found.values())

    def links(self, phrases: dict[str, bool]) -> tuple[Link, ...]:
        """The links among phrase keys, each given with whether it is a proper name."""
        keys = sorted(phrases)
        matched = [self.matches(key, phrases[key]) for key in keys]
        owners = np.repeat(np.arange(len(keys)), [len(found) for found in matched])
        entities = np.fromiter((e for found in matched for e in found), np.int64, len(owners))
        a, b, entity_a, entity_b, counts = self._facts_between(owners, entities)
        heads = np.unique([names.head(key) for key in keys], return_inverse=True)[1]
        # Two phrases with one head are the same entity, and have their edge already.
        keep = heads[a] != heads[b]
        pairs, group = np.unique(a[keep] * len(keys) + b[keep], return_inverse=True)
        totals = np.bincount(group, counts[keep]).astype(np.int64)
        first, second = np.divmod(pairs, max(len(keys), 1))
        if self._relatedness == "paper":
            strength = paper_relatedness(totals)
        else:
            degree = np.bincount(owners, self.index.degree[entities], len(keys)).astype(float)
            strength = specific_relatedness(totals, degree[first], degree[second], int(self.index.total[0]))

        linked = strength[group] > 0
        columns = group[linked], counts[keep][linked], entity_a[keep][linked], entity_b[keep][linked]
        evidence = defaultdict(list)
        for pair, n, one, other in zip(*(column.tolist() for column in columns), strict=True):
            evidence[pair].append((-n, self._name(one), self._name(other)))
        kept = np.flatnonzero(strength > 0)
        rows = zip(
            *(column.tolist() for column in (kept, first[kept], second[kept], strength[kept], totals[kept])),
            strict=True,
        )
        return tuple(
            Link(
                keys[i], keys[j], r, n, tuple([found[1:] for found in sorted(evidence[pair])[:MOST_EVIDENCE]])
            )
            for pair, i, j, r, n in rows
        )

    def related_names(self, first: Sequence[int], second: Sequence[int]) -> list[tuple[str, str]]:
        """The names of each two entities, one from either side, that some fact relates."""
        owners = np.repeat([0, 1], [len(first), len(second)])
        a, b, one, other, _ = self._facts_between(owners, np.array([*first, *second], np.int64))
        return [
            (self.index.name(x), self.index.name(y)) for x, y in zip(one[a != b], other[a != b], strict=True)
        ]

    def _facts_between(self, owners: Ints, entities: Ints) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        """For each two (phrase, entity) matches that facts relate: both phrases, both entities, the count."""
        order = np.argsort(entities, kind="stable")
        distinct, starts, sizes = np.unique(entities[order], return_index=True, return_counts=True)
        one, other, counts = self.index.related(distinct)
        # An entity may be matched by several phrases, on either side.
        repeats = sizes[one]
        left = ranges(starts[one], repeats)
        other, counts = np.repeat(other, repeats), np.repeat(counts, repeats)
        repeats = sizes[other]
        right = order[ranges(starts[other], repeats)]
        left, counts = order[np.repeat(left, repeats)], np.repeat(counts, repeats)
        left, right = np.minimum(left, right), np.maximum(left, right)
        return owners[left], owners[right], entities[left], entities[right], counts
