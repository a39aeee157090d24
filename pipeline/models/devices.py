"""Whether a GPU really works, and so where a network runs. Torch is imported only to ask it."""

import ctypes
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CoherenceError
from .dgl_import import dgl

if TYPE_CHECKING:
    import torch

log = logging.getLogger("coherence")
# About what the default model and one batch take. Torch keeps the memory for them.
_ROOM_BYTES = 1 << 30


def has_gpu_driver() -> bool:
    """This spares a machine with no GPU the seconds that it takes to ask torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's, whose cards torch also calls "cuda".
    return True


def has_bfloat16() -> bool:
    """Whether the processor multiplies in it. Only Linux says so without torch."""
    try:
        with Path("/proc/cpuinfo").open("rb") as lines:
            return b"avx512_bf16" in next((line for line in lines if line.startswith(b"flags")), b"")
    except OSError:
        return False


def fault_of(device: str, backend: str = "torch") -> str | None:
    """Why the device cannot be used. Torch calls a card available even if it has no code for it, or it is full."""
    import torch

    try:
        torch.empty(_ROOM_BYTES, dtype=torch.uint8, device=device)
        ones = torch.ones(8, 8, device=device)
        if (ones @ ones).sum().item() != 8**3:
            return "it gave a wrong product"
    except Exception as error:  # Torch raises several unrelated kinds here.
        return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
    if backend == "dgl":
        library = dgl()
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


def give_up(name: str, fault: str) -> None:
    """What `--device name` does when no GPU works."""
    if name == "cuda":
        raise CoherenceError(
            f"--device cuda: the GPU cannot be used ({fault}). "
            "Install a torch that is built for this card and driver, free its memory, or use --device cpu."
        )
    log.warning("The GPU cannot be used (%s), so this runs on the CPU. --device cpu skips the trial.", fault)


def choose_device(name: str, backend: str = "torch") -> "torch.device":
    import torch

    if name == "cuda":
        require_gpu()
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := fault_of("cuda", backend):
        give_up(name, fault)
        return torch.device("cpu")
    return torch.device("cuda")
