"""DeBERTa-v3's forward pass (He et al., 2021). Importing `transformers` would add seconds to each run."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor, nn

from ..runtime import cancellation
from .pretrained import LAYER_PARTS, Pretrained
from .torch_state import SkipInit

LAYERS, HEAD_WIDTH, MAX_TOKENS = 12, 64, 512
_PAD, CLS, SEP, _UNKNOWN = 0, 1, 2, 3
_SCALE = (3 * HEAD_WIDTH) ** -0.5
_BUCKETS, _BLOCK = 256, 128
# oneDNN, which does GELU and bfloat16, holds memory for each shape that it meets, so it gets few shapes.
_LENGTH_MULTIPLE = 16
_LAYER_PARTS = LAYER_PARTS | {"qkv": [f"attention.self.{part}_proj" for part in ("query", "key", "value")]}


def tokenizer(base: Pretrained) -> Callable[[str], list[int]]:
    """The vocabulary has "[SEP]" and "[PAD]" as words too, and a user's text must not pass for those tokens."""
    tokenize = base.tokenizer()
    return lambda text: [max(token, _UNKNOWN) for token in tokenize(text)]


def _buckets() -> Tensor:
    """[2 * MAX_TOKENS]: the embedding for a key that is -MAX_TOKENS, ..., MAX_TOKENS - 1 places after the query."""
    before, exact = -torch.arange(-MAX_TOKENS, MAX_TOKENS), _BUCKETS // 2
    far = (before.abs().clamp(min=exact) / exact).log() / math.log((MAX_TOKENS - 1) / exact) * (exact - 1)
    bucket = torch.where(before.abs() <= exact, before, (far.ceil().long() + exact) * before.sign())
    return (bucket + _BUCKETS).clamp(0, 2 * _BUCKETS - 1)


def _band(scores: Tensor) -> Tensor:
    """[..., rows, n] by position, from [..., rows, rows + n] by distance. `gather` would copy it."""
    rows, width = scores.shape[-2:]
    return torch.unflatten(scores.flatten(-2)[..., rows:], -1, (rows, width - 1))[..., : width - rows]


class _Skew(torch.autograd.Function):
    """`_band`, with one copy in its backward pass where autograd would make two."""

    @staticmethod
    def forward(_: object, scores: Tensor) -> Tensor:
        return _band(scores)

    @staticmethod
    def backward(_: object, gradient: Tensor) -> Tensor:
        spread = gradient.new_zeros(*gradient.shape[:-1], sum(gradient.shape[-2:]))
        _band(spread).copy_(gradient)
        return spread


_skew: Callable[[Tensor], Tensor] = _Skew.apply


def _by_position(content: Tensor, positions: Tensor) -> Iterator[Tensor]:
    """[heads, batch, tokens, tokens], in blocks of rows. Each block meets only the distances that it needs."""
    n, first = content.shape[2], MAX_TOKENS
    for block in torch.split(content, _BLOCK, 2):
        near, first = slice(first - block.shape[2], first + n), first - block.shape[2]
        yield _skew((block.flatten(1, 2) @ positions[..., near]).view(*block.shape[:3], -1))


class Layer(nn.Module):
    """Disentangled attention: score(i, j) = (Qc_i Kc_j + Qc_i Kr_(i-j) + Kc_j Qr_(i-j)) / sqrt(3d).

    Kr and Qr are projected once, with the pretrained weights. Fine-tuning leaves them as they are.
    """

    position_keys: Tensor  # [heads, HEAD_WIDTH, 2 * MAX_TOKENS]
    position_queries: Tensor

    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.qkv, self.out_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        for name in "position_keys", "position_queries":
            self.register_buffer(name, torch.empty(width // HEAD_WIDTH, HEAD_WIDTH, 2 * MAX_TOKENS))

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        """[batch, tokens, width]. `padding` is [batch, 1, tokens]: 0, or very negative for a padded token."""
        cancellation.checkpoint()
        (batch, n, _), dtype = states.shape, self.position_keys.dtype
        # [heads, batch, tokens, HEAD_WIDTH], so that a head's positions serve the whole batch in one product.
        projected = self.qkv(states.to(dtype)).view(batch, n, 3, -1, HEAD_WIDTH)
        query, key, value = projected.permute(2, 3, 0, 1, 4).contiguous()
        query = query * _SCALE
        scores = query @ key.mT
        scores += torch.cat(list(_by_position(query, self.position_keys)), -2)
        scores += torch.cat([block.mT for block in _by_position(key, self.position_queries)], -1)
        scores += padding.to(dtype)
        attended = (scores.softmax(-1) @ value).permute(1, 2, 0, 3).flatten(2)
        states = self.norm1(states + self.out_proj(attended))
        inner = nn.functional.gelu(self.up(states.to(dtype)))
        output: Tensor = self.norm2(states + self.down(inner))
        return output


class Deberta(nn.Module):
    """Its weights must be loaded, from `pretrained_state`."""

    def __init__(self, base: Pretrained) -> None:
        super().__init__()
        with SkipInit():
            self.token_embeddings = nn.Embedding(base.vocabulary, base.width)
            self.embeddings_norm = nn.LayerNorm(base.width, base.epsilon)
            self.layers = nn.ModuleList(Layer(base.width, base.epsilon) for _ in range(LAYERS))
        self.requires_grad_(False)

    def forward(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """[rows, tokens, width], where tokens is at least the longest row's."""
        size = math.ceil(max(map(len, rows)) / _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE
        padded = [[*row, *[_PAD] * (size - len(row))] for row in rows]
        tokens = torch.tensor(padded, device=self.token_embeddings.weight.device)
        states: Tensor = self.embeddings_norm(self.token_embeddings(tokens))
        padding = (tokens == _PAD)[:, None] * -1e9
        for layer in self.layers:
            states = layer(states, padding)
        return states

    def to_bfloat16(self) -> "Deberta":
        """A copy that multiplies in bfloat16. It shares the embeddings, and adds and normalises in float32."""
        kept = [m.parameters() for m in self.modules() if isinstance(m, nn.Embedding | nn.LayerNorm)]
        tensors: dict[int, Tensor] = {id(tensor): tensor for tensor in chain(*kept)}
        for tensor in self.parameters():
            if id(tensor) not in tensors:
                tensors[id(tensor)] = nn.Parameter(tensor.detach().bfloat16(), requires_grad=False)
        return copy.deepcopy(self, tensors | {id(tensor): tensor.bfloat16() for tensor in self.buffers()})


def pretrained_state(base: Pretrained) -> dict[str, Tensor]:
    """The state dict of a `Deberta`. The embeddings stay memory-mapped, so that workers share them."""
    with base.tensors() as get:
        state = base.layer_state(get, LAYERS, _LAYER_PARTS)
        state["token_embeddings.weight"] = get("embeddings.word_embeddings.weight")
        state |= {
            f"embeddings_norm.{kind}": get(f"embeddings.LayerNorm.{kind}") for kind in ("weight", "bias")
        }
        scale, shift = get("encoder.LayerNorm.weight"), get("encoder.LayerNorm.bias")
        table = get("encoder.rel_embeddings.weight")
    positions, buckets = nn.functional.layer_norm(table, [base.width], scale, shift, base.epsilon), _buckets()
    for layer in (f"layers.{number}" for number in range(LAYERS)):
        weight, bias = (state[f"{layer}.qkv.{kind}"][: 2 * base.width] for kind in ("weight", "bias"))
        projected = nn.functional.linear(positions, weight, bias).view(2 * _BUCKETS, 2, -1, HEAD_WIDTH)
        queries, keys = projected.permute(1, 2, 0, 3).contiguous()
        state[f"{layer}.position_keys"] = keys.index_select(1, buckets).mT
        # Seen from the key, the distances run the other way.
        state[f"{layer}.position_queries"] = queries.mul_(_SCALE).index_select(1, buckets.flip(0).roll(1)).mT
    return state
