"""The graph of a document's sentences, with common-entity and world-knowledge edges."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import cancellation
from .coreference import Reference, references
from .document import Document, Known, Link, Mention, Sentence

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Sentences further apart get no edge, so that time and storage grow linearly with a document.
WINDOW = 200


class Edges(NamedTuple):
    """Forward edges, sorted by target and then by source."""

    source: Ints
    target: Ints
    weight: Floats


class Ties(NamedTuple):
    """What ties each pair of sentences, whatever their order. Each is [sentences, sentences]."""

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


def _ties(sentences: Sequence[Sentence], links: Sequence[Link]) -> Ties:
    cancellation.checkpoint()
    grid, _ = incidence([s.entity_roles() for s in sentences])
    grid = grid[:, np.count_nonzero(grid, axis=0) > 1]
    present = np.sign(grid)
    phrases, column = incidence([s.phrase_roles() if links else {} for s in sentences])
    here = [link for link in links if link.first in column and link.second in column]
    first, row = np.unique(np.array([column[link.first] for link in here], int), return_inverse=True)
    second, place = np.unique(np.array([column[link.second] for link in here], int), return_inverse=True)
    related = np.zeros((len(first), len(second)))
    np.add.at(related, (row, place), [link.relatedness for link in here])
    one_way = phrases[:, first] @ related @ phrases[:, second].T
    return Ties(present @ present.T, grid @ grid.T, (one_way + one_way.T) / 2)


@dataclass(frozen=True)
class DocumentGraph:
    """A parsed and linked document. It can be reordered without parsing or linking again."""

    document: Document
    links: tuple[Link, ...] = ()
    known: tuple[Known, ...] = ()

    def __len__(self) -> int:
        return len(self.document.sentences)

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return self.document.sentences

    @cached_property
    def ties(self) -> Ties:
        return _ties(self.sentences, self.links)

    def reordered(self, order: Sequence[int] | Ints) -> "DocumentGraph":
        """The graph of the sentences at these indices, in this order. Breaks keep their places."""
        sentences = tuple(self.sentences[i] for i in order)
        breaks = tuple(self.document.breaks[i] for i in sorted(order)) if self.document.breaks else ()
        document = replace(self.document, sentences=sentences, breaks=breaks)
        if len(self) > 2 * WINDOW:
            return DocumentGraph(
                document, self._links_in(sentences) if len(order) < len(self) else self.links, self.known
            )
        graph, indices = DocumentGraph(document, self.links, self.known), np.asarray(order, dtype=np.int64)
        graph.__dict__["ties"] = Ties(*(m[indices[:, None], indices] for m in self.ties))
        return graph

    def _links_in(self, sentences: Sequence[Sentence]) -> tuple[Link, ...]:
        """A long document is taken a stretch at a time, and no stretch should have to walk all its links."""
        keys = {phrase.key for sentence in sentences for phrase in sentence.all_phrases()}
        found = (
            partners[second]
            for key in keys
            if (partners := self._link_places.get(key))
            for second in partners.keys() & keys
        )
        return tuple(self.links[place] for place in sorted(found))

    @cached_property
    def _link_places(self) -> dict[str, dict[str, int]]:
        places: dict[str, dict[str, int]] = {}
        for place, link in enumerate(self.links):
            places.setdefault(link.first, {})[link.second] = place
        return places

    def without_knowledge(self) -> "DocumentGraph":
        sentences = tuple(sentence._replace(spotted=()) for sentence in self.sentences)
        return (
            DocumentGraph(replace(self.document, sentences=sentences)) if self.links or self.known else self
        )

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
    def known_names(self) -> dict[str, Known]:
        return {known.key: known for known in self.known if known.facts}

    @cached_property
    def references(self) -> list[Reference]:
        """The pronouns that lead back to an earlier sentence, in this order of the sentences."""
        return [r for r in references(self.document) if 0 < r.sentence - r.antecedent_sentence <= WINDOW]

    def coreference_edges(self) -> Edges:
        """From a thing's last mention to a pronoun for it: the number of such things, over the distance."""
        things = Counter(
            end[:2] for end in {(r.sentence, r.antecedent_sentence, r.key) for r in self.references}
        )
        target, source = np.array(sorted(things), np.int64).reshape(-1, 2).T
        return Edges(
            source, target, np.array([things[pair] for pair in sorted(things)], float) / (target - source)
        )

    def with_pronouns(self) -> "DocumentGraph":
        """The graph in which a pronoun or an acronym is a mention of what it stands for."""
        nouns: dict[str, str] = {}
        added = defaultdict(list)
        for sentence in self.sentences:
            for phrase in sentence.phrases:
                inside = (
                    m.entity for m in reversed(sentence.mentions) if phrase.start <= m.start < phrase.end
                )
                nouns[phrase.key] = min(nouns.get(phrase.key, "\uffff"), next(inside, phrase.key))
        short = {acronym: nouns[full] for acronym, full in self.document.acronyms if full in nouns}
        for r in self.references:
            added[r.sentence].append(Mention(nouns.get(r.key, r.key), r.role, r.start, r.end))
        sentences = tuple(
            s._replace(
                mentions=tuple(
                    m._replace(entity=short.get(m.entity, m.entity)) for m in (*s.mentions, *added[i])
                )
            )
            for i, s in enumerate(self.sentences)
        )
        return replace(self, document=replace(self.document, sentences=sentences))

    def knowledge_edges(self) -> Edges:
        """Equation 2 of Zhang et al., summed over the linked phrases of two sentences."""
        source, target, weight = self._edges["knowledge"]
        return Edges(source, target, weight / (target - source))

    @cached_property
    def _edges(self) -> dict[str, Edges]:
        found: dict[str, list[Edges]] = {name: [] for name in Ties._fields}
        for part, first, context in self.parts():
            for name, matrix in zip(Ties._fields, part.ties, strict=True):
                target, source = np.nonzero(matrix)
                keep = (source < target) & (target - source <= WINDOW) & (target >= context)
                source, target = source[keep], target[keep]
                found[name].append(Edges(source + first, target + first, matrix[target, source]))
        return {
            name: parts[0] if len(parts) == 1 else Edges(*map(np.concatenate, zip(*parts, strict=True)))
            for name, parts in found.items()
        }
