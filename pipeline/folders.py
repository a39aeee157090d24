"""Where the managed database and the downloads live."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder of the managed database."""
    chosen = os.environ.get("COHERENCE_HOME") or platformdirs.user_data_dir("coherence", appauthor=False)
    return Path(chosen).expanduser().absolute()


def cache() -> Path:
    """The folder of everything that can be fetched or derived again."""
    chosen = os.environ.get("COHERENCE_CACHE") or platformdirs.user_cache_dir("coherence", appauthor=False)
    return Path(chosen).expanduser().absolute()
