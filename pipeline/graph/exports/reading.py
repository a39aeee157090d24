"""Telling exported graphs from texts, and reading them back."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from ...errors import CoherenceError, InputError
from ..built import Built

_DGL_MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")


def _kind(path: Path) -> str | None:
    try:
        # Reading the start of a pipe would take it from its reader.
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(8)
        if start == _DGL_MAGIC:
            return "dgl"
        if path.suffix == ".npz":
            return "npz"
        if start.startswith(b"PK"):
            with ZipFile(path) as archive:
                return "npz" if "coherence.npy" in archive.namelist() else None
    except Exception:  # zipfile's errors have no common root. The text readers will name the damage.
        pass
    return None


def is_export(path: str) -> bool:
    return _kind(Path(path)) is not None


def read_export(path: Path) -> Iterator[Built]:
    if _kind(path) == "dgl":
        from .dgl_file import read
    else:
        from .npz_file import read
    try:
        yield from read(path)
    except (CoherenceError, ImportError):
        raise
    except Exception as error:  # Damage comes out of zipfile, NumPy and json as a dozen kinds of error.
        raise InputError(
            f"{path} is not a whole file from `coherence export` ({str(error)[:80]}). Export the graphs again."
        ) from None
