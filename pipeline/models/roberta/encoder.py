"""The context encoder: RoBERTa, over windows of a few sentences."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...graph import Break
from ..encoders import HEADS, Transformer, gelu_of
from ..pretrained import ROBERTA
from .verdicts import CLASSES


class Window(NamedTuple):
    """The token ids of sentences that are encoded together. The first `context` are not themselves scored."""

    sentences: tuple[tuple[int, ...], ...]
    context: int

    @property
    def size(self) -> int:
        return 2 + sum(map(len, self.sentences))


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

    def windows(self, texts: Sequence[str], breaks: Sequence[Break]) -> list[Window]:
        sentences = []
        for i, (text, before) in enumerate(zip(texts, breaks, strict=True)):
            gap = "" if i == 0 else " " if before == Break.NONE else "\n"
            sentences.append(tuple(self.tokenize(gap + text)[: self._MAX_SENTENCE_TOKENS]))
        return list(split_windows(sentences))

    def forward(self, batch: Sequence[Window]) -> Tensor:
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
        for number, layer in enumerate(self.layers):
            if number == self.FROZEN_LAYERS:
                states = states + self.segments[segments]
            states = layer(states, packing)
        # Mean, max and first-token pooling. The max keeps a fault of a few words from being averaged away.
        units = gelu_of(self.dense, states)
        return torch.stack([torch.cat([units[a:b].mean(0), units[a:b].amax(0), units[a]]) for a, b in spans])
