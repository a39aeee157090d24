"""The graph network that weighs what the reader, the fit and the order network say of each sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...graph import DocumentGraph, Edges, Floats, Ints
from ...nlp.coreference import coreference_edges
from ..rgcn.arrangement import Relation
from ..rgcn.messages import RelationalConvolution
from . import fit
from .planting import KINDS

RELATIONS = (
    "before",
    "after",
    "before-2",
    "after-2",
    "entity",
    "entity-ahead",
    "knowledge",
    "knowledge-ahead",
    "coreference",
    "coreference-ahead",
)
_WIDTH, _DEPTH = 48, 2
_OTHER = 2 + 5


class Clues(NamedTuple):
    """All that is known of a section's sentences, apart from the reader's view. Sections can be joined."""

    fit: Floats  # [sentences, fit.COUNT]
    other: Floats  # [sentences, _OTHER]: the order network's log-odds and strength, and the sentence's place
    relations: list[Relation]
    echoes: Ints  # [sentences]

    @classmethod
    def of(cls, graph: DocumentGraph, vectors: Floats, order_odds: Floats) -> "Clues":
        index = np.arange(len(graph))
        adjacent = [Edges(index[:-step], index[step:], np.ones(len(index[step:]))) for step in (1, 2)]
        weighted = [graph.entity_edges("unweighted"), graph.knowledge_edges(), coreference_edges(graph)]
        relations = []
        for number, (source, target, weight) in enumerate(adjacent + weighted):
            near = target - source <= fit.HORIZON
            for start, end in (source[near], target[near]), (target[near], source[near]):
                # However many facts a base holds, a sentence's edges weigh less than 1 together.
                total = 1 + np.bincount(end, weight[near], len(graph))[end] if number >= len(adjacent) else 1
                relations.append(Relation(start, end, weight[near] / total))
        found, echoes = fit.fit(graph.document, vectors)
        odds = order_odds.clip(-8, 8)
        return cls(
            found, np.column_stack([odds / 2, np.tanh(odds), fit.places(graph.document)]), relations, echoes
        )

    @classmethod
    def joined(cls, parts: Sequence["Clues"]) -> "Clues":
        starts = np.cumsum([0, *(len(part.fit) for part in parts[:-1])])
        relations = [
            Relation.joined(same, starts) for same in zip(*(part.relations for part in parts), strict=True)
        ]
        echoes = np.concatenate([part.echoes + start for part, start in zip(parts, starts, strict=True)])
        return cls(np.vstack([p.fit for p in parts]), np.vstack([p.other for p in parts]), relations, echoes)


class Judge(nn.Module):
    """logits = the reader's logits + W h, where h is a sentence's node after two relational convolutions."""

    def __init__(self, relations: int = len(RELATIONS)) -> None:
        super().__init__()
        self._relations = relations
        self.nodes = nn.Linear(2 + len(KINDS) + fit.COUNT + _OTHER, _WIDTH)
        self.layers = nn.ModuleList(RelationalConvolution(_WIDTH, relations) for _ in range(_DEPTH))
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(_WIDTH, 1 + len(KINDS))
        with torch.no_grad():
            for name, weight in self.layers.named_parameters():
                weight.mul_(0.3 if name.endswith("weight") else 1)
            self.output.weight.zero_()

    def forward(self, read: Tensor, evidence: Clues, backend: str = "torch") -> Tensor:
        """[sentences, 1 + kinds], from the reader's logits of that shape."""
        sound = read[:, :1]
        given = torch.as_tensor(
            np.hstack([evidence.fit, evidence.other]), dtype=read.dtype, device=read.device
        )
        blame = 3 * read[:, 1:].softmax(1) * (-sound).sigmoid()
        nodes = nn.functional.gelu(self.nodes(torch.cat([sound / 2, sound.tanh(), blame, given], 1)))
        for layer in self.layers:
            nodes = nodes + layer(
                self.dropout(nodes), np.arange(len(nodes)), evidence.relations[: self._relations], backend
            )
        logits: Tensor = read + self.output(nodes)
        return logits
