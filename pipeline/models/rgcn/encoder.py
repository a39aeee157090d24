"""A sentence encoder on MiniLM's embeddings. The edge-aware network's has few layers, and trimmed ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from ..pretrained import MINILM, Embeddings, Groups, Layer

# A longer sentence is encoded in runs of this many pieces, all of which count towards its vector.
_RUN = 126
_START, _END = 101, 102


class Encoder(nn.Module):
    def __init__(self, layers: Iterable[Layer]) -> None:
        super().__init__()
        self.tokenizer, self.embeddings = MINILM.tokenizer(), Embeddings(MINILM)
        self.layers = nn.ModuleList(layers)

    def embedded(self, texts: Sequence[str]) -> tuple[Tensor, Groups, Tensor, list[int]]:
        """The states of the grouped runs, the row of each piece of the texts, and each text's number of pieces."""
        runs, sizes = [], []
        for text in texts:
            ids = self.tokenizer(text)
            cut = [[_START, *ids[i : i + _RUN], _END] for i in range(0, max(len(ids), 1), _RUN)]
            runs += cut
            sizes.append(sum(map(len, cut)))
        lengths = np.array([len(run) for run in runs])
        order = np.argsort(np.repeat(lengths, lengths), kind="stable")
        pieces = np.fromiter(chain.from_iterable(runs), np.int64)
        places = np.arange(len(pieces)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        piece, place, rows = torch.as_tensor(
            np.stack([pieces[order], places[order], np.argsort(order)]), device=self.embeddings.pieces.device
        )
        states = self.embeddings(piece, place)
        groups = [(count, length) for length, count in sorted(Counter(lengths.tolist()).items())]
        return states, groups, rows, sizes

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, list[int]]:
        """[pieces, width] for all the texts end to end, and how many pieces each has."""
        states, groups, rows, sizes = self.embedded(texts)
        for layer in self.stack():
            states = layer(states, groups)
        return states.index_select(0, rows), sizes

    def stack(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]
