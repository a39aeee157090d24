"""Training texts as the model takes them, with no parse left to do, and batches of them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from coherence.models.features import RELATIONS, Features
from coherence.models.rgcn import Relation
from coherence.models.windows import Window

# A column for each of these. A label is an index into CLASSES, or -1; a rating or a strength may be NaN.
SENTENCE = "chunks", "words", "label", "weight", "strength"


class Group(NamedTuple):
    """Texts that are compared with each other. Sentences and spans are numbered throughout."""

    windows: list[Window]
    nodes: np.ndarray  # [sentences, FEATURES]
    edges: np.ndarray  # relation, source, target, weight
    sentences: np.ndarray  # [sentences, SENTENCE]
    texts: np.ndarray  # its number of sentences, the score that it should have
    pointers: np.ndarray  # a window's first span, a span of it, the span that this repeats or contradicts
    pairs: np.ndarray  # a faulty sentence, a sound one, weight
    ranks: np.ndarray  # a worse text, a better one, weight

    @classmethod
    def join(cls, parts: Sequence["Group"]) -> "Group":
        def shifted(name: str, columns: Sequence[int], sizes: Sequence[int]) -> np.ndarray:
            tables = [getattr(part, name) for part in parts]
            starts = np.repeat(list(accumulate(sizes[:-1], initial=0)), list(map(len, tables)))
            return np.concatenate(tables) + np.outer(starts, columns)

        sentences, texts = [len(part.nodes) for part in parts], [len(part.texts) for part in parts]
        spans = [sum(len(window.spans) for window in part.windows) for part in parts]
        return cls(
            [window for part in parts for window in part.windows],
            np.concatenate([part.nodes for part in parts]),
            shifted("edges", (0, 1, 1, 0), sentences),
            np.concatenate([part.sentences for part in parts]),
            np.concatenate([part.texts for part in parts]),
            shifted("pointers", (1, 1, 1), spans),
            shifted("pairs", (1, 1, 0), sentences),
            shifted("ranks", (1, 1, 0), texts),
        )

    def features(self) -> Features:
        tables = (self.edges[self.edges[:, 0] == number] for number in range(RELATIONS))
        return Features(self.nodes, [Relation(*rows[:, 1:3].T.astype(int), rows[:, 3]) for rows in tables])
