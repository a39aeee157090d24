"""DGL, imported with the care that its last releases need."""

import sys
import warnings
from importlib.metadata import PackageNotFoundError, version
from types import ModuleType
from typing import Any

from ..errors import CoherenceError
from ..runtime import process


def dgl() -> Any:
    if hasattr(sys.modules.get("dgl"), "heterograph"):
        return sys.modules["dgl"]
    try:
        installed = version("dgl")
    except PackageNotFoundError:
        raise CoherenceError(
            "DGL is not installed; it comes with Python 3.11 and 3.12 only, and not on Windows. "
            "Use one of those, or use npz files and --backend torch."
        ) from None
    if installed.startswith("2.1.") and "dgl" not in sys.modules:
        # GraphBolt, which we do not use, loads only with the torch release that it was built for.
        sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
    # With no back end named, DGL prints a question and writes the answer to the home folder.
    with process.defaults(DGLBACKEND="pytorch"), warnings.catch_warnings():
        # One of its docstrings has a stray backslash.
        warnings.filterwarnings("ignore", "invalid escape sequence")
        import dgl

    return dgl
