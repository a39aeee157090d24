"""The pretrained encoders that our models are built on: pinned, fetched once, and checked."""

import copy
import logging
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from .. import download
from ..errors import DownloadError
from ..runtime import cancellation, files
from .products import Dense, Halved, activated
from .randomness import Blank

log = logging.getLogger("coherence")
# Runs of pieces lie end to end. This gives (runs, length) for each stretch of equal ones: nothing is padded.
Groups = list[tuple[int, int]]
HEADS = 12
_PARTS = {
    "attention": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "mix": ["attention.output.dense"],
    "first_norm": ["attention.output.LayerNorm"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
    "second_norm": ["output.LayerNorm"],
}


def _joined(parts: list[Tensor]) -> Tensor:
    """`cat` would copy even one."""
    return torch.cat(parts) if len(parts) > 1 else parts[0]


def _authorization() -> str | None:
    """From HF_TOKEN or `hf auth login`. The encoders are public, so a token that cannot be used is left out."""
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    with suppress(OSError):
        if (header := build_hf_headers().get("authorization", "")).isascii():
            return header
    return None


@dataclass(frozen=True)
class Base:
    name: str
    revision: str
    checksums: Mapping[str, str]
    width: int
    epsilon: float
    prefix: str = ""

    def file(self, name: str) -> Path:
        """One of its files, fetched on first use, and again if it is damaged.

        `hf_hub_download` would neither check the checksum nor resume what an earlier run began.
        """
        path = files.cache() / self.name.replace("/", "--") / name
        if download.is_cached(path, self.checksums[name]):
            return path
        from huggingface_hub import constants, hf_hub_url, try_to_load_from_cache

        # A later revision often has the same file.
        for revision in self.revision, "main":
            with suppress(OSError):
                theirs = try_to_load_from_cache(self.name, name, revision=revision)
                if isinstance(theirs, str) and download.adopt(Path(theirs), path, self.checksums[name]):
                    return path
        label, state = f"{name} of {self.name}", "damaged" if path.exists() else "missing"
        if constants.HF_HUB_OFFLINE:
            raise DownloadError(f"{path} is {state}, and HF_HUB_OFFLINE is set. Unset it to fetch {label}.")
        log.info(
            "Fetching %s%s", label, ", whose copy is damaged." if path.exists() else ". This happens once."
        )
        url = hf_hub_url(self.name, name, revision=self.revision, endpoint=os.environ.get("HF_ENDPOINT"))
        try:
            return download.fetch(
                url, path, sha256=self.checksums[name], label=label, authorization=_authorization()
            )
        except DownloadError as error:
            raise DownloadError(
                f"{error} HF_TOKEN gives the hub your token. --method reachability needs no encoder."
            ) from None

    def weights(self, prefix: str) -> dict[str, Tensor]:
        path, prefix = self.file("model.safetensors"), self.prefix + prefix
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}

    def tokenizer(self) -> Callable[[str], list[int]]:
        """From a text to its pieces. One that holds "[SEP]" or "</s>" means those characters."""
        settings: Any = Tokenizer.from_file(str(self.file("tokenizer.json")))
        if not hasattr(settings, "compile"):  # Before tokenizers 1, which transformers does not take.
            settings.no_padding()
            settings.no_truncation()
            settings.encode_special_tokens = True
            return lambda text: settings.encode(text, add_special_tokens=False).ids
        settings.padding = settings.truncation = None
        # Compiling takes as long as reading the weights, and lets other threads run.
        beside = ThreadPoolExecutor(1)
        compiled = beside.submit(settings.compile).result
        beside.shutdown(wait=False)
        return lambda text: compiled().encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def layers(self, count: int) -> list["Layer"]:
        """The first so many. Most of their weights stay mapped from the file, which workers thus share."""
        theirs = self.weights("encoder.layer.")
        with Blank():
            layers = [Layer(self, HEADS, 4 * self.width) for _ in range(count)]
        for number, layer in enumerate(layers):
            ours = {
                f"{part}.{kind}": _joined([theirs[f"{number}.{name}.{kind}"] for name in names])
                for part, names in _PARTS.items()
                for kind in ("weight", "bias")
            }
            layer.load_state_dict(ours, assign=True)
        return layers


MINILM = Base(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    {
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    width=384,
    epsilon=1e-12,
)
ROBERTA = Base(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    {
        "model.safetensors": "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
    },
    width=768,
    epsilon=1e-5,
    prefix="roberta.",
)


class Embeddings(nn.Module):
    """A base's embeddings, which stay frozen and out of our model files."""

    pieces: Tensor
    positions: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, base: Base) -> None:
        super().__init__()
        weights, self._epsilon = base.weights("embeddings."), base.epsilon
        frozen = {
            "pieces": weights["word_embeddings.weight"],
            "positions": weights["position_embeddings.weight"] + weights["token_type_embeddings.weight"][0],
            "scale": weights["LayerNorm.weight"],
            "shift": weights["LayerNorm.bias"],
        }
        for name, value in frozen.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, pieces: Tensor, places: Tensor) -> Tensor:
        summed = self.pieces.index_select(0, pieces).add_(self.positions.index_select(0, places))
        return nn.functional.layer_norm(summed, self.scale.shape, self.scale, self.shift, self._epsilon)


class Layer(nn.Module):
    """A layer of a base, with this many attention heads and feed-forward units."""

    def __init__(self, base: Base, heads: int, inner: int) -> None:
        super().__init__()
        self.head_width = base.width // HEADS
        self.attention = Dense(base.width, 3 * heads * self.head_width)
        self.mix = Dense(heads * self.head_width, base.width)
        self.first_norm = nn.LayerNorm(base.width, base.epsilon)
        self.up = Dense(base.width, inner)
        self.down = Dense(inner, base.width)
        self.second_norm = nn.LayerNorm(base.width, base.epsilon)

    def halved(self) -> "Layer":
        """A copy for inference, whose products are in bfloat16."""
        dense = {name: part for name, part in self.named_children() if isinstance(part, Dense)}
        replaced = {id(part): Halved(part, before_gelu=name == "up") for name, part in dense.items()}
        return copy.deepcopy(self, replaced)

    def heads(self, states: Tensor, groups: Groups) -> Tensor:
        """[pieces, heads * head width]"""
        attended = []
        parts = self.attention(states).split([runs * length for runs, length in groups])
        for part, shape in zip(parts, groups, strict=True):
            query, key, value = part.view(*shape, 3, -1, self.head_width).permute(2, 0, 3, 1, 4)
            heads = nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(attended)

    def units(self, states: Tensor) -> Tensor:
        """[pieces, inner]"""
        return activated(self.up, states)

    def attend(self, states: Tensor, groups: Groups) -> Tensor:
        mixed: Tensor = self.first_norm(self.mix(self.heads(states, groups)).add_(states))
        return mixed

    def feed(self, states: Tensor) -> Tensor:
        fed: Tensor = self.second_norm(self.down(self.units(states)).add_(states))
        return fed

    def forward(self, states: Tensor, groups: Groups) -> Tensor:
        cancellation.checkpoint()
        return self.feed(self.attend(states, groups))
