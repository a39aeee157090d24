"""The reader: RoBERTa, tuned by low-rank updates, which reads several sentences together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...graph import Break
from ..pretrained import ROBERTA, Embeddings, Layer
from ..products import Dense, activated
from .planting import KINDS

# The base's last two layers serve its guessing of masked words, and are left out.
LAYERS, FROZEN, RANK = 10, 4, 32
_UNITS = 256
STATE = 3 * _UNITS
# In pieces: what a window judges, what it is shown of the text before, and how much of one sentence is read.
_WINDOW, _CONTEXT, _SENTENCE = 320, 56, 160
_START, _END, _FIRST_PLACE, _MOST_PIECES = 0, 2, 2, 510
_TUNED = ("attention", "mix", "up", "down")

Section = tuple[Sequence[str], Sequence[Break]]


class Window(NamedTuple):
    """Sentences as pieces. The first `context` are there only for the others to follow."""

    sentences: tuple[tuple[int, ...], ...]
    context: int

    @property
    def size(self) -> int:
        return 2 + sum(map(len, self.sentences))

    @property
    def judged(self) -> int:
        return len(self.sentences) - self.context


def windows(sentences: Sequence[tuple[int, ...]]) -> Iterator[Window]:
    """Windows of about one size that judge each sentence once."""
    ends = list(accumulate(map(len, sentences)))
    share = ends[-1] / math.ceil(ends[-1] / _WINDOW)
    owners = [int((end - len(pieces) / 2) / share) for end, pieces in zip(ends, sentences, strict=True)]
    starts = [i for i, owner in enumerate(owners) if i == 0 or owner != owners[i - 1]]
    for start, end in zip(starts, [*starts[1:], len(sentences)], strict=True):
        first = max(0, start - 1)
        while first and sum(map(len, sentences[first - 1 : start])) <= _CONTEXT:
            first -= 1
        # Very long sentences may leave room for only the end of the context.
        room = (_MOST_PIECES - sum(map(len, sentences[start:end]))) // max(1, start - first)
        yield Window(
            (*(pieces[-room:] for pieces in sentences[first:start]), *sentences[start:end]), start - first
        )


class LowRank(nn.Module):
    """A frozen linear layer, and a trained update to it (Hu et al., 2021): y = W x + b + up(down(x))"""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, states: Tensor) -> Tensor:
        return torch.addmm(self.frozen(states), self.down(states), self.up.weight.T)


class Reader(nn.Module):
    """Gives each sentence a state. `head` turns that into the log-odds that it is sound, and then its fault's."""

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer, self.embeddings = ROBERTA.tokenizer(), Embeddings(ROBERTA)
        self.layers = nn.ModuleList(ROBERTA.layers(LAYERS)).requires_grad_(False)
        # Added where tuning begins, to tell a sentence's pieces from its neighbours', and its first from the rest.
        self.markers = nn.Parameter(torch.zeros(4, ROBERTA.width))
        self.units = Dense(ROBERTA.width, _UNITS)
        self.head = nn.Linear(STATE, 1 + len(KINDS))

    def _tuned(self) -> Iterator[tuple[str, nn.Module, str]]:
        for number in range(FROZEN, LAYERS):
            for part in _TUNED:
                yield f"layers.{number}.{part}", self.layers[number], part

    def open_for_training(self) -> None:
        for _, layer, part in self._tuned():
            setattr(layer, part, LowRank(getattr(layer, part)))

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @torch.no_grad()
    def restore(self, weights: Mapping[str, Tensor]) -> None:
        """Take what `trained` gave. The updates are folded into the base's layers, so they cost nothing."""
        for name, weight in self.trained().items():
            weight.copy_(weights[name].view(weight.shape))
        for name, layer, part in self._tuned():
            up, down = (weights[f"{name}.{half}.weight"].float() for half in ("up", "down"))
            getattr(layer, part).weight.addmm_(up, down)

    def windows(self, passage: Section) -> list[Window]:
        pieces = []
        for i, (text, before) in enumerate(zip(*passage, strict=True)):
            gap = "" if i == 0 else " " if before == Break.NONE else "\n"
            pieces.append(tuple(self.tokenizer(gap + text)[:_SENTENCE]))
        return list(windows(pieces))

    def halved(self) -> list[Layer]:
        return [layer.halved() for layer in self.layers if isinstance(layer, Layer)]

    def forward(self, batch: Sequence[Window], layers: Sequence[Layer] = ()) -> Tensor:
        """[judged sentences of all the windows, STATE]. `layers` stand in for its own."""
        rows: list[tuple[int, int]] = []
        places: list[int] = []
        spans = []
        for window in batch:
            rows.append((_START, 0))
            for i, sentence in enumerate(window.sentences):
                if i >= window.context:
                    spans.append((len(rows), len(rows) + len(sentence)))
                rows += [(piece, 2 * (i % 2) + (k == 0)) for k, piece in enumerate(sentence)]
            rows.append((_END, 0))
            places += range(_FIRST_PLACE, _FIRST_PLACE + window.size)
        device = self.markers.device
        pieces, markers = torch.tensor(rows, device=device).T
        states = self.embeddings(pieces, torch.tensor(places, device=device))
        groups = [(1, window.size) for window in batch]
        for number, layer in enumerate(layers or self.layers):
            states = layer(states + self.markers[markers] if number == FROZEN else states, groups)
        # The maximum keeps a fault of a few words from being averaged away.
        units = activated(self.units, states)
        return torch.stack([torch.cat([units[a:b].mean(0), units[a:b].amax(0), units[a]]) for a, b in spans])


def fault_loss(logits: Tensor, kinds: Tensor, weights: Tensor) -> Tensor:
    """Summed over sentences: whether each is sound, and which fault it has. A kind of -1 is sound."""
    functional = nn.functional
    sound = functional.binary_cross_entropy_with_logits(logits[:, 0], (kinds < 0).float(), reduction="none")
    named = functional.cross_entropy(logits[:, 1:], kinds, ignore_index=-1, reduction="none")
    return (sound + named / 2) @ weights
