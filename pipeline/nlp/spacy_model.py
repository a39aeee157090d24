"""Find a spaCy model on this machine, or fetch it from conda-forge: the models are not on PyPI."""

import importlib.util
import logging
import os
import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .. import download
from ..errors import DownloadError, UsageError
from ..runtime import files

VERSION = "3.8.0"
SHA256 = {
    "en_core_web_sm": "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
    "en_core_web_md": "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c",
}
# Of each unpacked folder, by `download.digest`.
UNPACKED = {
    "en_core_web_sm": "7eb475cc0deb930f03262d56c8cd0024844b4bd2451b9e08aba86f0339d38649",
    "en_core_web_md": "e55dfceec3d718863542427ff7916c2544ffe0288af585476719d118dadd5f06",
}

log = logging.getLogger("coherence")


def model_path(name: str = "en_core_web_sm") -> Path:
    """The folder to give to `spacy.load`."""
    if installed := _installed(name):
        return installed
    if name not in SHA256:
        raise UsageError(
            f"The spaCy model {name!r} is not installed. Install it, or use {' or '.join(SHA256)}."
        )
    folder = files.cache() / "spacy" / f"{name}-{VERSION}"
    if not download.is_cached(folder, UNPACKED[name]):
        _install(name, folder)
    return folder


def _installed(name: str) -> Path | None:
    """Look inside the model's package without importing it, which would import spaCy."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec is None or spec.origin is None:
        return None
    # A model works only with the minor version of spaCy that it was trained for.
    series = VERSION.rpartition(".")[0]
    config = next(Path(spec.origin).parent.glob(f"{name}-{series}.*/config.cfg"), None)
    return config.parent if config else None


def _install(name: str, folder: Path) -> None:
    from filelock import FileLock
    from rattler.package_streaming import extract

    archive = folder.with_name(f"spacy-model-{name}-{VERSION}-pyhd8ed1ab_0.conda")
    if not download.is_cached(archive, SHA256[name]):
        log.info("Fetching the spaCy model %s. This happens once.", name)
        url = f"{_channel()}/noarch/{archive.name}"
        download.fetch(url, archive, sha256=SHA256[name], label=f"the spaCy model {name}")
    unfinished = folder.with_name(f"{folder.name}.part")
    try:
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if download.is_cached(folder, UNPACKED[name]):
                return
            if folder.exists():
                log.info("%s is damaged, and is being unpacked again.", folder)
            for leftover in (unfinished, folder):
                shutil.rmtree(leftover, ignore_errors=True)
            extract(archive, unfinished)
            files.move(unfinished / "site-packages" / name / folder.name, folder)
            shutil.rmtree(unfinished)
    except OSError as error:
        raise DownloadError(
            f"Could not unpack {archive} as {folder}: {error.strerror or error}. "
            "Make room there, or set COHERENCE_CACHE to another folder."
        ) from None


def _channel() -> str:
    if mirror := os.environ.get("COHERENCE_CONDA_MIRROR"):
        return mirror.rstrip("/")
    from rattler import Channel

    return Channel("conda-forge").base_url.rstrip("/")


def spacy_vectors() -> tuple[dict[str, int], NDArray[np.float32]]:
    """The medium model's word vectors: the row of each word, and the [rows, 300] table."""
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(model_path("en_core_web_md") / "vocab", exclude=["lookups"])
    rows = {vocab.strings[key]: int(row) for key, row in vocab.vectors.key2row.items()}
    return rows, np.asarray(vocab.vectors.data)
