"""The transformer encoders: MiniLM for a sentence alone, and RoBERTa for sentences in context."""

import copy
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import Break
from ..runtime import cancellation, process
from ..runtime.lazy import Lazy
from .devices import cpu_has
from .pretrained import MINILM, ROBERTA, Pretrained
from .torch_state import SkipInit
from .verdicts import CLASSES

# Sequences are packed end to end, with no padding. This gives (sequences, length) for each run of equal ones.
Packing = list[tuple[int, int]]
HEADS = 12
_ROW_MULTIPLE = 32


def _pad_rows(states: Tensor) -> Tensor:
    """oneDNN, which does GELU and bfloat16, holds memory for each shape that it meets, so it gets few shapes."""
    missing = -len(states) % _ROW_MULTIPLE
    return nn.functional.pad(states, (0, 0, 0, missing)) if missing else states


def _gelu_of(linear: nn.Module, states: Tensor) -> Tensor:
    return nn.functional.gelu(linear(_pad_rows(states)))[: len(states)]


@cache
def _amx_threads() -> Any:
    """With AMX, oneDNN divides a sum among its threads, so that their number could change a verdict."""
    with process.importing_sklearn():
        from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=["openmp"] if cpu_has(b"amx_bf16") else [])


class BFloat16Linear(nn.Module):
    """Multiplies in bfloat16, and gives float32.

    Rounding a result costs most where it is large, so the bias is added afterwards. Before a GELU it is the other
    way about: only the results near zero count, so the bias goes in first, and they stay in bfloat16.
    """

    def __init__(self, linear: nn.Linear, *, before_gelu: bool) -> None:
        super().__init__()
        self._weight, self._bias = linear.weight.detach().bfloat16(), linear.bias.detach()
        self._inner_bias = self._bias.bfloat16() if before_gelu else None

    def forward(self, states: Tensor) -> Tensor:
        padded = _pad_rows(states.bfloat16())
        with _amx_threads().limit(limits=1):
            found = nn.functional.linear(padded, self._weight, self._inner_bias)[: len(states)]
        return found.float().add_(self._bias) if self._inner_bias is None else found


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
        output: Tensor = self.norm2(self.down(_gelu_of(self.up, states)).add_(states))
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


class Window(NamedTuple):
    """The token ids of sentences that are encoded together. The first `context` are not themselves scored."""

    sentences: tuple[tuple[int, ...], ...]
    context: int

    @property
    def size(self) -> int:
        return 2 + sum(map(len, self.sentences))

    @property
    def scored(self) -> int:
        return len(self.sentences) - self.context


def split_windows(
    sentences: Sequence[tuple[int, ...]], size: int = 320, context: int = 56, limit: int = 510
) -> Iterator[Window]:
    """Even windows that score each sentence once. The sizes are in tokens."""
    ends = list(accumulate(map(len, sentences)))
    share = ends[-1] / math.ceil(ends[-1] / size)
    owners = [int((end - len(tokens) / 2) / share) for end, tokens in zip(ends, sentences, strict=True)]
    starts = [i for i, owner in enumerate(owners) if i == 0 or owner != owners[i - 1]]
    for start, end in zip(starts, [*starts[1:], len(sentences)], strict=True):
        first = max(0, start - 1)
        while first and sum(map(len, sentences[first - 1 : start])) <= context:
            first -= 1
        # Very long sentences may leave room for only the end of the context.
        room = (limit - sum(map(len, sentences[start:end]))) // max(1, start - first)
        before = (tokens[-room:] for tokens in sentences[first:start])
        yield Window((*before, *sentences[start:end]), start - first)


class ContextEncoder(Transformer):
    """RoBERTa, fine-tuned with LoRA, which gives each sentence of a window a state.

    `head` turns a state into the log-odds that the sentence is sound, followed by a logit for each fault.
    """

    # RoBERTa's last two layers serve masked language modelling, and are left out.
    LAYERS, FROZEN_LAYERS, STATE = 10, 4, 3 * 256
    LORA_TARGETS = "qkv", "out_proj", "up", "down"
    _BOS, _EOS, _FIRST_POSITION, _MAX_SENTENCE_TOKENS = 0, 2, 2, 160

    def __init__(self) -> None:
        super().__init__(ROBERTA, self.LAYERS, HEADS, 4 * ROBERTA.width)
        # Added after the frozen layers: they tell odd sentences from even, and a first token from the rest.
        self.segments = nn.Parameter(torch.zeros(4, ROBERTA.width))
        self.dense = nn.Linear(ROBERTA.width, self.STATE // 3)
        self.head = nn.Linear(self.STATE, 1 + len(CLASSES))
        self._bfloat16_layers = Lazy(self._to_bfloat16)

    def _to_bfloat16(self) -> nn.ModuleList:
        replaced = {
            id(part): BFloat16Linear(part, before_gelu=name.endswith(".up"))
            for name, part in self.layers.named_modules()
            if isinstance(part, nn.Linear)
        }
        return copy.deepcopy(self.layers, replaced)

    def windows(self, texts: Sequence[str], breaks: Sequence[Break]) -> list[Window]:
        sentences = []
        for i, (text, before) in enumerate(zip(texts, breaks, strict=True)):
            gap = "" if i == 0 else " " if before == Break.NONE else "\n"
            sentences.append(tuple(self.tokenize(gap + text)[: self._MAX_SENTENCE_TOKENS]))
        return list(split_windows(sentences))

    def forward(self, batch: Sequence[Window], *, bfloat16: bool = False) -> Tensor:
        """[scored sentences of all the windows, STATE]"""
        rows: list[tuple[int, int]] = []  # token id and segment
        positions: list[int] = []
        spans = []
        for window in batch:
            rows.append((self._BOS, 0))
            for i, sentence in enumerate(window.sentences):
                if i >= window.context:
                    spans.append((len(rows), len(rows) + len(sentence)))
                rows += [(token, 2 * (i % 2) + (k == 0)) for k, token in enumerate(sentence)]
            rows.append((self._EOS, 0))
            positions += range(self._FIRST_POSITION, self._FIRST_POSITION + window.size)
        tokens, segments = self.tensor(rows).T
        states = self.embed(tokens, self.tensor(positions))
        packing = [(1, window.size) for window in batch]
        for number, layer in enumerate(self._bfloat16_layers() if bfloat16 else self.layers):
            if number == self.FROZEN_LAYERS:
                states = states + self.segments[segments]
            states = layer(states, packing)
        # Mean, max and first-token pooling. The max keeps a fault of a few words from being averaged away.
        units = _gelu_of(self.dense, states)
        return torch.stack([torch.cat([units[a:b].mean(0), units[a:b].amax(0), units[a]]) for a, b in spans])
