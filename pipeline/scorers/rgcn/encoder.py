"""The default model's sentence encoder: the lower layers of MiniLM, trimmed so that a CPU can afford them."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from ... import folders
from ...errors import DownloadError

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WIDTH = 384
HEADS, HEAD_WIDTH = 12, 32
_EPSILON = 1e-12
# A longer sentence is encoded in runs of this many pieces, all of which count towards its vector.
_RUN = 126
_START, _END = 101, 102


def base_file(name: str) -> Path:
    """A file of the base encoder, fetched from the model hub on first use."""
    folder = folders.cache() / BASE.replace("/", "--")
    if not (folder / name).exists():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(BASE, name, revision=_REVISION, local_dir=folder)
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            raise DownloadError(
                f"Could not fetch {name} of {BASE} ({type(error).__name__}). Download it from "
                f"https://huggingface.co/{BASE} and put it in {folder}, or use --method reachability."
            ) from None
    return folder / name


def _base_weights(prefix: str) -> dict[str, Tensor]:
    path = base_file("model.safetensors")
    try:
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise DownloadError(
            f"{path} is damaged ({error}). Delete it, and it will be fetched again."
        ) from None


# Runs of pieces lie end to end, shortest first. This gives (runs, length) for each length: nothing is padded.
Groups = list[tuple[int, int]]


class Layer(nn.Module):
    """A BERT layer, with this many attention heads and feed-forward units."""

    def __init__(self, heads: int, inner: int) -> None:
        super().__init__()
        self.attention = nn.Linear(WIDTH, 3 * heads * HEAD_WIDTH)
        self.mix = nn.Linear(heads * HEAD_WIDTH, WIDTH)
        self.first_norm = nn.LayerNorm(WIDTH, _EPSILON)
        self.up = nn.Linear(WIDTH, inner)
        self.down = nn.Linear(inner, WIDTH)
        self.second_norm = nn.LayerNorm(WIDTH, _EPSILON)

    def heads(self, states: Tensor, groups: Groups) -> Tensor:
        """[pieces, heads * HEAD_WIDTH]"""
        attended = []
        parts = self.attention(states).split([runs * length for runs, length in groups])
        for part, shape in zip(parts, groups, strict=True):
            query, key, value = part.view(*shape, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
            heads = nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(attended)

    def units(self, states: Tensor) -> Tensor:
        """[pieces, inner]"""
        return nn.functional.gelu(self.up(states))

    def attend(self, states: Tensor, groups: Groups) -> Tensor:
        mixed: Tensor = self.first_norm(self.mix(self.heads(states, groups)).add_(states))
        return mixed

    def feed(self, states: Tensor) -> Tensor:
        fed: Tensor = self.second_norm(self.down(self.units(states)).add_(states))
        return fed


def base_layer(number: int) -> Layer:
    base, layer = _base_weights(f"encoder.layer.{number}."), Layer(HEADS, 4 * WIDTH)
    sources = {
        "attention": [f"attention.self.{part}" for part in ("query", "key", "value")],
        "mix": ["attention.output.dense"],
        "first_norm": ["attention.output.LayerNorm"],
        "up": ["intermediate.dense"],
        "down": ["output.dense"],
        "second_norm": ["output.LayerNorm"],
    }
    layer.load_state_dict(
        {
            f"{ours}.{kind}": torch.cat([base[f"{name}.{kind}"] for name in theirs])
            for ours, theirs in sources.items()
            for kind in ("weight", "bias")
        }
    )
    return layer


class Encoder(nn.Module):
    """The base's embeddings stay frozen and out of the model file; the layers are tuned and kept in it."""

    pieces: Tensor
    positions: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, layers: int, heads: int, inner: int) -> None:
        super().__init__()
        tokenizer = Tokenizer.from_file(str(base_file("tokenizer.json")))
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        base = _base_weights("embeddings.")
        frozen = {
            "pieces": base["word_embeddings.weight"],
            "positions": base["position_embeddings.weight"] + base["token_type_embeddings.weight"][0],
            "scale": base["LayerNorm.weight"],
            "shift": base["LayerNorm.bias"],
        }
        for name, value in frozen.items():
            self.register_buffer(name, value, persistent=False)
        self.layers = nn.ModuleList(Layer(heads, inner) for _ in range(layers))

    def embedded(self, texts: Sequence[str]) -> tuple[Tensor, Groups, Tensor, list[int]]:
        """The states of the grouped runs, the row of each piece of the texts, and each text's number of pieces."""
        runs, sizes = [], []
        for text in texts:
            # A text that holds "[SEP]" means those five characters.
            ids = self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
            own = [[_START, *ids[i : i + _RUN], _END] for i in range(0, max(len(ids), 1), _RUN)]
            runs += own
            sizes.append(sum(map(len, own)))
        lengths = np.array([len(run) for run in runs])
        order = np.argsort(np.repeat(lengths, lengths), kind="stable")
        pieces = np.fromiter(chain.from_iterable(runs), np.int64)
        places = np.arange(len(pieces)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        piece, place, rows = torch.as_tensor(
            np.stack([pieces[order], places[order], np.argsort(order)]), device=self.pieces.device
        )
        summed = self.pieces.index_select(0, piece).add_(self.positions.index_select(0, place))
        states = nn.functional.layer_norm(summed, (WIDTH,), self.scale, self.shift, _EPSILON)
        groups = [(count, length) for length, count in sorted(Counter(lengths.tolist()).items())]
        return states, groups, rows, sizes

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, list[int]]:
        """[pieces, width] for all the texts end to end, and how many pieces each has."""
        states, groups, rows, sizes = self.embedded(texts)
        for layer in self.stack():
            states = layer.feed(layer.attend(states, groups))
        return states.index_select(0, rows), sizes

    def stack(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]
