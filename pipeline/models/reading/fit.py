"""How each sentence fits the rest of its section, before and after it, in meaning and in words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ...graph import Break, Document, Floats, Ints
from ..precision import float32
from ..pretrained import MINILM
from ..rgcn.encoder import Encoder
from ..rgcn.network import by_length

HORIZON = 32
COUNT = 21
_LAYERS = 6
_CHARACTERS = 6_000
# A sentence this many places away counts 1/e as much as a neighbour.
_DECAY = 5


class Meanings(nn.Module):
    """The whole of MiniLM, untuned."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(MINILM.layers(_LAYERS)).requires_grad_(False)

    @float32()
    @torch.no_grad()
    def forward(self, texts: Sequence[str]) -> dict[str, Floats]:
        """A unit vector for each text."""
        distinct = list(dict.fromkeys(texts))
        found: dict[str, Floats] = {}
        for group in by_length([len(text) for text in distinct], _CHARACTERS):
            states, sizes = self.encoder([distinct[i] for i in group])
            means = nn.functional.normalize(torch.stack([pieces.mean(0) for pieces in states.split(sizes)]))
            found |= dict(zip((distinct[i] for i in group), np.asarray(means.cpu(), float), strict=True))
        return found


def _cosines(vectors: Floats, others: Floats) -> Floats:
    return np.asarray((vectors * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6))


def _words(document: Document) -> Floats:
    """[sentences, 4]: how many of its longer words come before and after, of its pairs before, and of its names."""
    words = [[word.lower() for word in s.tokens if word[0].isalnum()] for s in document.sentences]
    stems = [{word[:5] for word in row if len(word) > 3} for row in words]
    pairs = [set(pairwise(row)) for row in words]
    rows = []
    for i, sentence in enumerate(document.sentences):
        first = max(0, i - HORIZON)
        before, after = set().union(*stems[first:i]), set().union(*stems[i + 1 : i + 1 + HORIZON])
        names = {p.key.split()[-1][:5].lower() for p in sentence.phrases if p.proper}
        copied = max((len(pairs[i] & earlier) for earlier in pairs[first:i]), default=0)
        size = len(stems[i]) + 1
        strangers = sum(len(name) > 3 for name in names - before - after)
        rows.append(
            [
                len(stems[i] & before) / size,
                len(stems[i] & after) / size,
                copied / (len(pairs[i]) + 1),
                strangers,
            ]
        )
    return np.asarray(np.array(rows).clip(max=3) * [2, 2, 2, 0.5])


def fit(document: Document, vectors: Floats) -> tuple[Floats, Ints]:
    """[sentences, COUNT], and for each sentence the earlier one that is most like it. A missing cosine is 0."""
    size = len(vectors)
    back, ahead = np.zeros((2, size, HORIZON))
    before, after = np.zeros((2, *vectors.shape))
    for step in range(1, min(HORIZON, size - 1) + 1):
        back[step:, step - 1] = ahead[:-step, step - 1] = (vectors[step:] * vectors[:-step]).sum(1)
        before[step:] += np.exp(-step / _DECAY) * vectors[:-step]
        after[:-step] += np.exp(-step / _DECAY) * vectors[step:]
    paragraphs = np.array(document.paragraphs())
    totals = np.zeros((paragraphs[-1] + 1, vectors.shape[1]))
    np.add.at(totals, paragraphs, vectors)
    near = _cosines(vectors, before + after)
    usual = (near.sum() - near) / max(1, size - 1)
    cosines = [
        _cosines(vectors, vectors.sum(0) - vectors),
        _cosines(vectors, totals[paragraphs] - vectors),
        *(_cosines(vectors, side) for side in (before, after)),
        *(near, usual, near - usual),
        *(back[:, 0], back[:, 1], back.max(1), ahead[:, 0], ahead[:, 1], ahead.max(1)),
        # How well its neighbours would join without it, and how alike are the two halves that it stands between.
        np.append(back[1:, 1], 0),
        _cosines(before / np.linalg.norm(before, axis=1, keepdims=True).clip(1e-6), after),
        (back.max(1) - 0.6).clip(0) * 2,
        np.maximum(back.max(1), ahead.max(1)),
    ]
    echoes = (np.arange(size) - 1 - back.argmax(1)).clip(0)
    return np.column_stack([4 * np.array(cosines).T, _words(document)]), echoes


def places(document: Document) -> Floats:
    """[sentences, 5]: whether each is the first or the last, opens or closes a paragraph, and its length."""
    index = np.arange(len(document.sentences))
    opens = (np.array(document.layout()) != Break.NONE) & (index > 0)
    lengths = np.log([min(len(sentence.tokens), 60) / 20 for sentence in document.sentences])
    return np.column_stack([index == 0, index == index[-1], opens, np.roll(opens, -1), lengths])
