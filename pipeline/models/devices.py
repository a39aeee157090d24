"""What a model can run on here: a GPU, bfloat16, DGL. Torch is imported only when it must be asked."""

import ctypes
import logging
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..errors import CoherenceError
from ..runtime import process

if TYPE_CHECKING:
    import torch

log = logging.getLogger("coherence")
# About what the default model and one batch take. Torch keeps the memory for them.
_PROBE_BYTES = 1 << 30


def has_gpu_driver() -> bool:
    """This spares a machine with no GPU the seconds that it takes to ask torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's, whose cards torch also calls "cuda".
    return True


def cpu_has(flag: bytes) -> bool:
    """Only Linux says so without torch."""
    try:
        with Path("/proc/cpuinfo").open("rb") as lines:
            return flag in next((line for line in lines if line.startswith(b"flags")), b"")
    except OSError:
        return False


@cache
def _openmp() -> Any:
    with process.importing_sklearn():
        from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=["openmp"] if cpu_has(b"amx_bf16") else [])


def one_thread_with_amx(bfloat16: bool = True) -> AbstractContextManager[object]:
    """With AMX, oneDNN divides a bfloat16 sum among its threads, so that their number could change a verdict."""
    return _openmp().limit(limits=1) if bfloat16 else nullcontext()


def probe_device(device: str, backend: str = "torch") -> str | None:
    """Why the device cannot be used, or None. Torch also lists a card that is full, or that it has no code for."""
    import torch

    try:
        torch.empty(_PROBE_BYTES, dtype=torch.uint8, device=device)
        ones = torch.ones(8, 8, device=device)
        if (ones @ ones).sum().item() != 8**3:
            return "it gave a wrong product"
    except Exception as error:  # Torch raises several unrelated kinds here.
        return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
    if backend == "dgl":
        library = import_dgl()
        try:
            library.graph(([0], [0])).to(device)
        except library.DGLError:
            return "this build of DGL is CPU only, and --backend torch gives the same scores"
    return None


def require_gpu() -> None:
    """This opens no CUDA context."""
    import torch

    if not torch.cuda.is_available():
        raise CoherenceError("--device cuda: torch finds no CUDA GPU here. Use --device cpu or auto.")


def report_no_gpu(name: str, problem: str) -> None:
    """An error for `--device cuda`, and a warning for `auto`."""
    if name == "cuda":
        raise CoherenceError(
            f"--device cuda: the GPU cannot be used ({problem}). "
            "Install a torch that is built for this card and driver, free its memory, or use --device cpu."
        )
    log.warning(
        "The GPU cannot be used (%s), so this runs on the CPU. --device cpu skips the trial.", problem
    )


def choose_device(name: str, backend: str = "torch") -> "torch.device":
    import torch

    if name == "cuda":
        require_gpu()
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    if problem := probe_device("cuda", backend):
        report_no_gpu(name, problem)
        return torch.device("cpu")
    return torch.device("cuda")


def import_dgl() -> Any:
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
