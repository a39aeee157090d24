"""The default model's sentence encoder: the lower layers of MiniLM, trimmed so that a CPU can afford them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from ... import folders
from ...errors import DownloadError
from .network import by_length

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WIDTH = 384
_HEADS = 12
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


class Runs(NamedTuple):
    """Runs of pieces laid end to end. Only attention needs them padded, a few similar lengths at a time."""

    padded: Tensor  # the piece at each place of each padded group
    masks: list[Tensor]  # for each group, [runs, length]: which places are real
    unpadded: Tensor  # the place of each piece


def _runs(lengths: Sequence[int], device: torch.device) -> Runs:
    sizes = np.array(lengths)
    starts = np.cumsum(sizes) - sizes
    places, masks = [], []
    for group in by_length(lengths, 500 if device.type == "cpu" else 20_000):
        steps = np.arange(sizes[group].max())
        masks.append(steps < sizes[group, None])
        places.append((starts[group, None] + steps * masks[-1]).ravel())
    padded, real = np.concatenate(places), np.concatenate([mask.ravel() for mask in masks])
    unpadded = np.empty(sizes.sum(), np.int64)
    unpadded[padded[real]] = np.flatnonzero(real)
    return Runs(
        torch.as_tensor(padded, device=device),
        [torch.as_tensor(mask, device=device) for mask in masks],
        torch.as_tensor(unpadded, device=device),
    )


class Layer(nn.Module):
    """A BERT layer, with `inner` feed-forward units."""

    def __init__(self, inner: int) -> None:
        super().__init__()
        self.attention = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.first_norm = nn.LayerNorm(WIDTH, _EPSILON)
        self.up = nn.Linear(WIDTH, inner)
        self.down = nn.Linear(inner, WIDTH)
        self.second_norm = nn.LayerNorm(WIDTH, _EPSILON)

    def attend(self, states: Tensor, runs: Runs) -> Tensor:
        groups = self.attention(states).index_select(0, runs.padded).split([m.numel() for m in runs.masks])
        attended = []
        for group, mask in zip(groups, runs.masks, strict=True):
            query, key, value = (
                part.transpose(1, 2) for part in group.view(*mask.shape, 3, _HEADS, -1).unbind(2)
            )
            heads = nn.functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
            attended.append(heads.transpose(1, 2).reshape(-1, WIDTH))
        mixed: Tensor = self.first_norm(states + self.mix(torch.cat(attended).index_select(0, runs.unpadded)))
        return mixed

    def feed(self, states: Tensor) -> Tensor:
        fed: Tensor = self.second_norm(states + self.down(nn.functional.gelu(self.up(states))))
        return fed

    @torch.no_grad()
    def take_from_base(self, number: int, states: Tensor, runs: Runs) -> Tensor:
        """Copy a base layer, keeping the feed-forward units that matter most on these states.

        The kept units are refitted by least squares to give what all of them gave. Returns the output.
        """
        base = {k: v.to(states.device) for k, v in _base_weights(f"encoder.layer.{number}.").items()}
        for kind in "weight", "bias":
            parts = [base[f"attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            getattr(self.attention, kind).copy_(torch.cat(parts))
            getattr(self.mix, kind).copy_(base[f"attention.output.dense.{kind}"])
            getattr(self.first_norm, kind).copy_(base[f"attention.output.LayerNorm.{kind}"])
            getattr(self.second_norm, kind).copy_(base[f"output.LayerNorm.{kind}"])
        states = self.attend(states, runs)
        up, bias, down = (
            base[f"{n}"]
            for n in ("intermediate.dense.weight", "intermediate.dense.bias", "output.dense.weight")
        )
        units = nn.functional.gelu(states @ up.T + bias)
        kept = (units.std(0) * down.norm(dim=0)).topk(self.up.out_features).indices
        self.up.weight.copy_(up[kept])
        self.up.bias.copy_(bias[kept])
        centred = (units - units.mean(0)).double()
        ours = centred[:, kept]
        missing = centred @ down.T.double() - ours @ down.T[kept].double()
        ridge = torch.eye(len(kept), device=states.device)
        self.down.weight.copy_(down[:, kept] + torch.linalg.solve(ours.T @ ours + ridge, ours.T @ missing).T)
        self.down.bias.copy_(
            base["output.dense.bias"] + down @ units.mean(0) - self.down.weight @ units.mean(0)[kept]
        )
        return self.feed(states)


class Encoder(nn.Module):
    """The base's embeddings stay frozen and out of the model file; the layers are tuned and kept in it."""

    pieces: Tensor
    positions: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, layers: int, inner: int) -> None:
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
        self.layers = nn.ModuleList(Layer(inner) for _ in range(layers))

    def _embedded(self, texts: Sequence[str]) -> tuple[Tensor, Runs, list[int]]:
        runs, sizes = [], []
        for text in texts:
            # A text that holds "[SEP]" means those five characters.
            ids = self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
            own = [[_START, *ids[i : i + _RUN], _END] for i in range(0, max(len(ids), 1), _RUN)]
            runs += own
            sizes.append(sum(map(len, own)))
        device = self.pieces.device
        pieces = torch.as_tensor(np.fromiter(chain.from_iterable(runs), np.int64), device=device)
        places = torch.as_tensor(np.concatenate([np.arange(len(run)) for run in runs]), device=device)
        summed = self.pieces.index_select(0, pieces) + self.positions.index_select(0, places)
        states = nn.functional.layer_norm(summed, (WIDTH,), self.scale, self.shift, _EPSILON)
        return states, _runs([len(run) for run in runs], device), sizes

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, list[int]]:
        """[pieces, width] for all the texts end to end, and how many pieces each has."""
        states, runs, sizes = self._embedded(texts)
        for layer in self._layers():
            states = layer.feed(layer.attend(states, runs))
        return states, sizes

    def take_from_base(self, sample: Sequence[str]) -> None:
        states, runs, _ = self._embedded(sample)
        for number, layer in enumerate(self._layers()):
            states = layer.take_from_base(number, states, runs)

    def _layers(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]
