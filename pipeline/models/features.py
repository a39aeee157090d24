"""What the default model's RGCN is given besides the encoder's states: edges, word overlap and position."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..graph import Break, Document, DocumentGraph, Edges, Floats
from ..nlp.coreference import coreference_edges
from .rgcn import HORIZON, Relation

FEATURES, RELATIONS = 9, 10
_ADJACENT = 4  # These come first.


class Features(NamedTuple):
    nodes: Floats  # [sentences, FEATURES]
    relations: list[Relation]

    @classmethod
    def of(cls, graph: DocumentGraph) -> "Features":
        return cls(np.hstack([word_overlap(graph.document), positions(graph.document)]), relations(graph))

    @classmethod
    def collate(cls, parts: Sequence["Features"]) -> "Features":
        nodes, edges = zip(*parts, strict=True)
        return cls(np.vstack(nodes), Relation.collate(edges, [len(rows) for rows in nodes]))

    def adjacent_only(self) -> "Features":
        emptied = [Relation(source[:0], target[:0], weight[:0]) for source, target, weight in self.relations]
        return self._replace(relations=self.relations[:_ADJACENT] + emptied[_ADJACENT:])


def relations(graph: DocumentGraph) -> list[Relation]:
    """One and two sentences apart, common entity, knowledge and coreference, each in both directions."""
    index = np.arange(len(graph))
    adjacent = [Edges(index[:-step], index[step:], np.ones(len(index[step:]))) for step in (1, 2)]
    weighted = [graph.entity_edges("unweighted"), graph.knowledge_edges(), coreference_edges(graph)]
    found = []
    for number, (source, target, weight) in enumerate(adjacent + weighted):
        near = target - source <= HORIZON
        for start, end in (source[near], target[near]), (target[near], source[near]):
            # However many facts are loaded, a sentence's edges weigh less than 1 together.
            total = 1 + np.bincount(end, weight[near], len(graph))[end] if number >= len(adjacent) else 1
            found.append(Relation(start, end, weight[near] / total))
    return found


def word_overlap(document: Document) -> Floats:
    """[sentences, 4]: overlap of stems with what precedes and follows, of bigrams, and the number of new names."""
    words = [[word.lower() for word in s.tokens if word[0].isalnum()] for s in document.sentences]
    stems = [{word[:5] for word in row if len(word) > 3} for row in words]
    bigrams = [set(pairwise(row)) for row in words]
    rows = []
    for i, sentence in enumerate(document.sentences):
        first = max(0, i - HORIZON)
        before, after = set().union(*stems[first:i]), set().union(*stems[i + 1 : i + 1 + HORIZON])
        proper = {p.key.split()[-1][:5].lower() for p in sentence.phrases if p.proper}
        copied = max((len(bigrams[i] & earlier) for earlier in bigrams[first:i]), default=0)
        size = len(stems[i]) + 1
        given, taken_up = len(stems[i] & before) / size, len(stems[i] & after) / size
        new_names = sum(len(name) > 3 for name in proper - before - after)
        rows.append([given, taken_up, copied / (len(bigrams[i]) + 1), new_names])
    return np.asarray(np.array(rows).clip(max=3) * [2, 2, 2, 0.5])


def positions(document: Document) -> Floats:
    """[sentences, 5]: whether each is the first or the last, opens or closes a paragraph, and its length."""
    index = np.arange(len(document.sentences))
    opens = (np.array(document.layout()) != Break.NONE) & (index > 0)
    lengths = np.log([min(len(sentence.tokens), 60) / 20 for sentence in document.sentences])
    return np.column_stack([index == 0, index == index[-1], opens, np.roll(opens, -1), lengths])
