"""BERT's forward pass, and the MiniLM sentence encoder."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime import cancellation
from .pretrained import MINILM, Pretrained
from .torch_state import SkipInit

# Sequences are packed end to end, with no padding. This gives (sequences, length) for each run of equal ones.
Packing = list[tuple[int, int]]
HEADS = 12
_ROW_MULTIPLE = 32


def gelu_of(linear: nn.Module, states: Tensor) -> Tensor:
    """oneDNN, which does GELU, holds memory for each shape that it meets, so it gets few shapes."""
    missing = -len(states) % _ROW_MULTIPLE
    padded = nn.functional.pad(states, (0, 0, 0, missing)) if missing else states
    return nn.functional.gelu(linear(padded))[: len(states)]


class Layer(nn.Module):
    """A post-norm transformer layer, which may have been pruned to fewer heads and feed-forward units."""

    def __init__(self, base: Pretrained, heads: int, inner: int) -> None:
        super().__init__()
        self.head_width = base.width // HEADS
        self.qkv = nn.Linear(base.width, 3 * heads * self.head_width)
        self.out_proj = nn.Linear(heads * self.head_width, base.width)
        self.up, self.down = nn.Linear(base.width, inner), nn.Linear(inner, base.width)
        self.norm1, self.norm2 = (nn.LayerNorm(base.width, base.epsilon) for _ in range(2))

    def attention(self, states: Tensor, packing: Packing) -> Tensor:
        """[tokens, heads * head width]"""
        attended = []
        parts = self.qkv(states).split([sequences * length for sequences, length in packing])
        for part, shape in zip(parts, packing, strict=True):
            query, key, value = part.view(*shape, 3, -1, self.head_width).permute(2, 0, 3, 1, 4)
            heads = nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(attended)

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        """[tokens, width]"""
        cancellation.checkpoint()
        states = self.norm1(self.out_proj(self.attention(states, packing)).add_(states))
        output: Tensor = self.norm2(self.down(gelu_of(self.up, states)).add_(states))
        return output


class Transformer(nn.Module):
    """Its weights must be loaded. The embeddings stay frozen, and out of our model files."""

    def __init__(self, base: Pretrained, layers: int, heads: int, inner: int) -> None:
        super().__init__()
        self.tokenize = base.tokenizer()
        with SkipInit():
            self.token_embeddings = nn.Embedding(base.vocabulary, base.width)
            self.position_embeddings = nn.Embedding(base.positions, base.width)
            self.embeddings_norm = nn.LayerNorm(base.width, base.epsilon)
            self.requires_grad_(False)
            self.layers = nn.ModuleList(Layer(base, heads, inner) for _ in range(layers))

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.token_embeddings.weight.device)

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """[tokens, width]"""
        states: Tensor = self.embeddings_norm(
            self.token_embeddings(tokens) + self.position_embeddings(positions)
        )
        return states


class SentenceEncoder(Transformer):
    """MiniLM, whole or pruned. A long sentence is encoded in chunks, all of which count."""

    _CHUNK, _CLS, _SEP = 126, 101, 102

    def __init__(self, layers: int = 6, heads: int = HEADS, inner: int = 4 * MINILM.width) -> None:
        super().__init__(MINILM, layers, heads, inner)

    def pack(self, texts: Sequence[str]) -> tuple[Tensor, Packing, Tensor, list[int]]:
        """The embedded chunks by length, their packing, the rows that undo the sort, and each text's tokens."""
        chunks, sizes = [], []
        for ids in map(self.tokenize, texts):
            cut = [
                [self._CLS, *ids[i : i + self._CHUNK], self._SEP]
                for i in range(0, len(ids) or 1, self._CHUNK)
            ]
            chunks += cut
            sizes.append(sum(map(len, cut)))
        lengths = np.array([len(chunk) for chunk in chunks])
        order = np.argsort(np.repeat(lengths, lengths), kind="stable")
        tokens = np.fromiter(chain.from_iterable(chunks), np.int64)
        positions = np.arange(len(tokens)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        states = self.embed(self.tensor(tokens[order]), self.tensor(positions[order]))
        packing = [(count, length) for length, count in sorted(Counter(lengths.tolist()).items())]
        return states, packing, self.tensor(np.argsort(order)), sizes

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, list[int]]:
        """[tokens, width] for all the texts end to end, and how many tokens each has."""
        states, packing, rows, sizes = self.pack(texts)
        for layer in self.layers:
            states = layer(states, packing)
        return states.index_select(0, rows), sizes
