"""Model files: safetensors, with the settings as JSON in the header. Nothing is ever unpickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import InputError
from ..runtime.files import replacing
from ..runtime.release import VERSION

FORMAT = 2
SHIPPED = Path(__file__).parent.parent / "data"
_KEY = "coherence"
# Files keep the tensor names of the first release. These parts of a name are called otherwise in the modules.
_MODULE_NAMES = {
    "reader": "context_encoder",
    "judge": "rgcn",
    "order": "fast",
    "taste": "rating_head",
    "markers": "segments",
    "units": "dense",
    "pieces": "matching",
    "attention": "qkv",
    "mix": "out_proj",
    "first_norm": "norm1",
    "second_norm": "norm2",
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "combine": "o_proj",
}
_STORED_NAMES = {new: old for old, new in _MODULE_NAMES.items()}
_DAMAGE = (SafetensorError, OSError, AttributeError, KeyError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class ModelFile:
    """`settings` always names an `architecture`, which says what the rest mean."""

    settings: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def write_model(path: Path, model: ModelFile) -> None:
    header = json.dumps({**model.settings, "format": FORMAT, "written_by": VERSION}, sort_keys=True)
    arrays = {_renamed(name, _STORED_NAMES): array for name, array in model.arrays.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(arrays, {_KEY: header}))


def _renamed(name: str, parts: Mapping[str, str]) -> str:
    return ".".join(parts.get(part, part) for part in name.split("."))


def _upgraded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 named an architecture only for networks, and kept their sizes among the other settings."""
    sizes = ("layers", "inner", "heads")
    upgraded = {name: value for name, value in settings.items() if name not in sizes}
    upgraded.setdefault("architecture", settings.get("method", "checkpoint"))
    upgraded["shape"] = {name: settings[name] for name in sizes if name in settings}
    return upgraded | ({"order": _upgraded(settings["order"])} if "order" in settings else {})


def read_model(path: Path) -> ModelFile:
    try:
        with safe_open(path, "numpy") as file:
            settings = json.loads(file.metadata()[_KEY])
            found = settings.pop("format")
            if found > FORMAT:
                raise InputError(
                    f"{path} has model format {found}, and this release reads up to {FORMAT}. "
                    "Upgrade text-coherence."
                )
            names = file.keys()
            arrays = {_renamed(name, _MODULE_NAMES): file.get_tensor(name) for name in names}
        return ModelFile(settings if found == FORMAT else _upgraded(settings), arrays)
    except FileNotFoundError:
        raise InputError(
            f"{path}: no such model file. Name standard, careful or fast, or make one with `coherence train`."
        ) from None
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a whole coherence model ({error}). Give a file written by `coherence train`."
        ) from None


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
