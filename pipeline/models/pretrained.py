"""The pretrained checkpoints that the encoders start from: pinned, downloaded once, and checked."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor

from .. import download
from ..errors import DownloadError
from ..runtime import files

log = logging.getLogger("coherence")
# The parts of our `Layer`, and their names in a Hugging Face checkpoint.
LAYER_PARTS = {
    "qkv": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "out_proj": ["attention.output.dense"],
    "norm1": ["attention.output.LayerNorm"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
    "norm2": ["output.LayerNorm"],
}


def _authorization() -> str | None:
    """From HF_TOKEN or `hf auth login`. The encoders are public, so a token that cannot be used is left out."""
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    with suppress(OSError):
        if (header := build_hf_headers().get("authorization", "")).isascii():
            return header
    return None


@dataclass(frozen=True)
class Pretrained:
    """A BERT-style checkpoint on the Hugging Face hub."""

    name: str
    revision: str
    checksums: Mapping[str, str]
    vocabulary: int
    positions: int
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

    @contextmanager
    def tensors(self) -> Iterator[Callable[[str], Tensor]]:
        """Gets a tensor by name. It stays memory-mapped from the file, so that workers share it."""
        with safe_open(self.file("model.safetensors"), "pt") as file:
            yield lambda name: file.get_tensor(self.prefix + name)

    @staticmethod
    def layer_state(
        get: Callable[[str], Tensor], layers: int, parts: Mapping[str, Sequence[str]]
    ) -> dict[str, Tensor]:
        state = {}
        for number, (part, names), kind in product(range(layers), parts.items(), ("weight", "bias")):
            found = [get(f"encoder.layer.{number}.{name}.{kind}") for name in names]
            state[f"layers.{number}.{part}.{kind}"] = torch.cat(found) if found[1:] else found[0]
        return state

    def state_dict(self, layers: int, prefix: str = "") -> dict[str, Tensor]:
        """The embeddings and the first layers, named for a `Transformer`."""
        with self.tensors() as get:
            token_type = get("embeddings.token_type_embeddings.weight")[0]
            state = self.layer_state(get, layers, LAYER_PARTS) | {
                "token_embeddings.weight": get("embeddings.word_embeddings.weight"),
                "position_embeddings.weight": get("embeddings.position_embeddings.weight") + token_type,
                **{
                    f"embeddings_norm.{kind}": get(f"embeddings.LayerNorm.{kind}")
                    for kind in ("weight", "bias")
                },
            }
        return {prefix + name: tensor for name, tensor in state.items()}

    def tokenizer(self) -> Callable[[str], list[int]]:
        """From a text to its token ids. "[SEP]" or "</s>" in a text means those characters."""
        return _load_tokenizer(self.file("tokenizer.json"))


@cache
def _load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """Once in a process, since compiling one takes longer than loading the weights."""
    tokenizer: Any = Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # Before tokenizers 1, which transformers does not take.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        return lambda text: tokenizer.encode(text, add_special_tokens=False).ids
    tokenizer.padding = tokenizer.truncation = None
    compiled = tokenizer.compile()
    return lambda text: compiled.encode(text, add_special_tokens=False, encode_special_tokens=True).ids


MINILM = Pretrained(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    {
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    vocabulary=30_522,
    positions=512,
    width=384,
    epsilon=1e-12,
)
ROBERTA = Pretrained(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    {
        "model.safetensors": "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
    },
    vocabulary=50_265,
    positions=514,
    width=768,
    epsilon=1e-5,
    prefix="roberta.",
)
DEBERTA_BASE = Pretrained(
    "cross-encoder/nli-deberta-v3-base",
    "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
    {
        "model.safetensors": "d8148c6d49e0a7925134294c56326c71fe0ab1dc390e37355e00c7efbb488afa",
        "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
    },
    vocabulary=128_100,
    positions=512,
    width=768,
    epsilon=1e-7,
    prefix="deberta.",
)
