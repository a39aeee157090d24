"""The graph of a document's sentences, with common-entity and world-knowledge edges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import cancellation
from .document import Document, KnownPhrase, Link, Sentence

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Sentences further apart get no edge, so that time and storage grow linearly with a document.
WINDOW = 200


class Edges(NamedTuple):
    """Forward edges, sorted by target and then by source."""

    source: Ints
    target: Ints
    weight: Floats


class Adjacency(NamedTuple):
    """Weights between each pair of sentences, whatever their order. Each matrix is [sentences, sentences]."""

    shared: Floats  # the number of common entities
    roles: Floats  # the sum of role * role over them
    knowledge: Floats  # the sum of r * role * role / 2 over linked phrases


def incidence(rows: Sequence[dict[str, int]]) -> tuple[Floats, dict[str, int]]:
    """A [rows, keys] matrix of the rows' values, and the column of each key."""
    columns = {key: i for i, key in enumerate(sorted({key for row in rows for key in row}))}
    matrix = np.zeros((len(rows), len(columns)))
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    matrix[owners, [columns[key] for row in rows for key in row]] = [v for row in rows for v in row.values()]
    return matrix, columns


@dataclass(frozen=True)
class DocumentGraph:
    """A parsed and linked document. It can be reordered without parsing or linking again."""

    document: Document
    links: tuple[Link, ...] = ()
    known: tuple[KnownPhrase, ...] = ()

    def __len__(self) -> int:
        return len(self.document.sentences)

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return self.document.sentences

    @cached_property
    def adjacency(self) -> Adjacency:
        cancellation.checkpoint()
        grid, _ = incidence([s.entity_roles() for s in self.sentences])
        grid = grid[:, np.count_nonzero(grid, axis=0) > 1]
        present = np.sign(grid)
        phrases, column = incidence([s.phrase_roles() if self.links else {} for s in self.sentences])
        here = [link for link in self.links if link.first in column and link.second in column]
        first, row = np.unique(np.array([column[link.first] for link in here], int), return_inverse=True)
        second, place = np.unique(np.array([column[link.second] for link in here], int), return_inverse=True)
        related = np.zeros((len(first), len(second)))
        np.add.at(related, (row, place), [link.relatedness for link in here])
        one_way = phrases[:, first] @ related @ phrases[:, second].T
        return Adjacency(present @ present.T, grid @ grid.T, (one_way + one_way.T) / 2)

    def reordered(self, order: Sequence[int] | Ints) -> "DocumentGraph":
        """The graph of the sentences at these indices, in this order."""
        document = self.document.selected(list(order))
        if len(self) > 2 * WINDOW:
            # A long document has no matrices to permute, and a part of it keeps only its own links.
            keys = {phrase.key for sentence in document.sentences for phrase in sentence.all_phrases()}
            links = tuple(link for link in self.links if link.first in keys and link.second in keys)
            return DocumentGraph(document, links, self.known)
        graph, indices = DocumentGraph(document, self.links, self.known), np.asarray(order, dtype=np.int64)
        graph.__dict__["adjacency"] = Adjacency(*(m[indices[:, None], indices] for m in self.adjacency))
        return graph

    def without_knowledge(self) -> "DocumentGraph":
        if not (self.links or self.known):
            return self
        sentences = tuple(sentence._replace(detected=()) for sentence in self.sentences)
        return DocumentGraph(replace(self.document, sentences=sentences))

    def parts(self) -> Iterator[tuple["DocumentGraph", int, int]]:
        """Cover the document with short overlapping graphs.

        Yields each graph, the index of its first sentence, and how many of its sentences are only there as
        the window of context for the rest.
        """
        if len(self) <= 2 * WINDOW:
            yield self, 0, 0
            return
        for start in range(0, len(self), WINDOW):
            first = max(0, start - WINDOW)
            yield self.reordered(range(first, min(start + WINDOW, len(self)))), first, start - first

    def entity_edges(self, projection: str = "roles", *, distance: bool = True) -> Edges:
        """Equation 1 of Zhang et al. for `roles`; Guinaudeau and Strube's other two projections."""
        source, target, weight = self._edges["roles" if projection == "roles" else "shared"]
        if projection == "unweighted":
            weight = np.sign(weight)
        return Edges(source, target, weight / (target - source) if distance else weight)

    @cached_property
    def known_names(self) -> dict[str, KnownPhrase]:
        return {known.key: known for known in self.known if known.facts}

    def knowledge_edges(self) -> Edges:
        """Equation 2 of Zhang et al., summed over the linked phrases of two sentences."""
        source, target, weight = self._edges["knowledge"]
        return Edges(source, target, weight / (target - source))

    @cached_property
    def _edges(self) -> dict[str, Edges]:
        found: dict[str, list[Edges]] = {name: [] for name in Adjacency._fields}
        for part, first, context in self.parts():
            for name, matrix in zip(Adjacency._fields, part.adjacency, strict=True):
                target, source = np.nonzero(matrix)
                keep = (source < target) & (target - source <= WINDOW) & (target >= context)
                source, target = source[keep], target[keep]
                found[name].append(Edges(source + first, target + first, matrix[target, source]))
        return {
            name: parts[0] if len(parts) == 1 else Edges(*map(np.concatenate, zip(*parts, strict=True)))
            for name, parts in found.items()
        }


@dataclass(frozen=True)
class GraphWithMeta:
    """A graph with its provenance."""

    graph: DocumentGraph
    settings: Mapping[str, str]  # The parser and the knowledge that made it.
    fields: Mapping[str, object] = field(default_factory=dict)  # The input record's other fields.
    stale: str | None = None  # Why a stored graph is out of date.

    @property
    def id(self) -> str:
        return self.graph.document.id

    def without_knowledge(self) -> "GraphWithMeta":
        settings = {k: v for k, v in self.settings.items() if k not in ("match", "relatedness")}
        return replace(self, graph=self.graph.without_knowledge(), settings=settings | {"knowledge": "none"})


def format_settings(settings: Mapping[str, object]) -> str:
    """As a signature shows them."""
    return "|".join(f"{name}:{value}" for name, value in settings.items())
