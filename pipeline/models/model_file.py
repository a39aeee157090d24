"""Model files: safetensors, with the settings as JSON in the header. Nothing is ever unpickled."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
_KEY = "coherence"
_DAMAGE = (SafetensorError, OSError, AttributeError, KeyError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class ModelFile:
    """`settings` always names an `architecture`, which says what the rest mean."""

    settings: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def write_model(path: Path, model: ModelFile) -> None:
    header = json.dumps({**model.settings, "format": FORMAT, "written_by": VERSION}, sort_keys=True)
    with replacing(path) as draft:
        draft.write_bytes(save(dict(model.arrays), {_KEY: header}))


def _upgraded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 named an architecture only for networks, and kept their sizes among the other settings."""
    sizes = ("layers", "inner", "heads")
    upgraded = {name: value for name, value in settings.items() if name not in sizes}
    upgraded.setdefault("architecture", settings.get("method", "checkpoint"))
    upgraded["shape"] = {name: settings[name] for name in sizes if name in settings}
    return upgraded | ({"order": _upgraded(settings["order"])} if "order" in settings else {})


def read_settings(path: Path) -> Mapping[str, Any]:
    with _opened(path) as (settings, _):
        return settings


def read_model(path: Path) -> ModelFile:
    with _opened(path) as (settings, file):
        return ModelFile(settings, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Mapping[str, Any], Any]]:
    try:
        with safe_open(path, "numpy") as file:
            settings = json.loads(file.metadata()[_KEY])
            found = settings.pop("format")
            if found > FORMAT:
                raise InputError(
                    f"{path} has model format {found}, and this release reads up to {FORMAT}. "
                    "Upgrade text-coherence."
                )
            yield settings if found == FORMAT else _upgraded(settings), file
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
