"""What a model is trained on, and how it is judged on the part held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from ..errors import InputError
from ..graph import DocumentGraph
from .base import Method
from .orders import compare, generator, shuffles

Pair = tuple[DocumentGraph, DocumentGraph]  # better, worse
SHUFFLES = 20
# Enough to tell epochs apart, and few enough to take a small part of one.
_MOST_HELD_OUT = 300


@dataclass(frozen=True)
class Examples:
    """Coherent documents, to be ranked above their shuffles, or else rated pairs."""

    documents: Sequence[DocumentGraph] = ()
    pairs: Sequence[Pair] = ()

    def __len__(self) -> int:
        return len(self.documents) + len(self.pairs)

    def graphs(self) -> list[DocumentGraph]:
        return [*self.documents, *(graph for pair in self.pairs for graph in pair)]

    def split(self, seed: int) -> tuple["Examples", "Examples"]:
        """Hold out a tenth. A document that is listed twice, to weigh more, stays on one side."""
        distinct = list(dict.fromkeys(graph.sentences for graph in self.documents))
        size = len(distinct) + len(self.pairs)
        if size < 2:
            raise InputError(
                f"Training needs at least 2 usable documents or pairs, and found {size}. Give more."
            )
        held = set(generator(seed, "dev").sample(range(size), min(max(size // 10, 1), _MOST_HELD_OUT)))
        texts = {sentences for i, sentences in enumerate(distinct) if i in held}
        train, dev = (
            Examples(
                [graph for graph in self.documents if (graph.sentences in texts) == side],
                [pair for i, pair in enumerate(self.pairs) if (i in held) == side],
            )
            for side in (False, True)
        )
        return train, dev

    def accuracy(self, method: Method) -> float:
        outcomes = [
            compare(method.value(better), method.value(worse)).reshape(1) for better, worse in self.pairs
        ]
        for graph in self.documents:
            orders = shuffles(len(graph), SHUFFLES, generator(0, graph.document.id))
            values = method.values(graph, [range(len(graph)), *orders])
            outcomes.append(compare(values[0], values[1:]))
        return 100 * float(np.mean(np.concatenate(outcomes) > 0))

    def digest(self) -> str:
        hashed = xxhash.xxh3_64()
        for graph in self.graphs():
            hashed.update(repr(([s.text for s in graph.sentences], graph.links)).encode())
        return hashed.hexdigest()
