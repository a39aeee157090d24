"""Finding the GPUs that work, without loading torch or opening a CUDA context in the command itself."""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import partial

from ..models.devices import fault_of, give_up, has_gpu_driver
from ..models.load import Choice
from ..options import MethodOptions
from .parallel import pool

log = logging.getLogger("coherence")
# Each GPU, as CUDA_VISIBLE_DEVICES names it, and why it cannot be used, if it cannot.
Faults = dict[str, str | None]


def names(count: int) -> list[str]:
    """Torch numbers only the GPUs that it may see, and a child process must be given the machine's names."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in visible.split(",")][:count] if visible else list(map(str, range(count)))


def _try_each(backend: str) -> Faults:
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return {name: fault_of(f"cuda:{number}", backend) for number, name in enumerate(names(count))}


def tried_apart(backend: str) -> Faults:
    """In a process that then ends, and takes its contexts with it."""
    with pool(None, 1, gpu=None) as executor:
        try:
            return executor.submit(_try_each, backend).result()
        except BrokenExecutor:
            return {"0": "the process that tried it crashed"}


def _tried_if_driven(backend: str) -> Faults:
    return tried_apart(backend) if has_gpu_driver() else {}


@dataclass(frozen=True)
class Gpus:
    """`survey` tries the GPUs of the machine that it is called on."""

    device: str = "cpu"
    survey: Callable[[], Faults] = dict

    @classmethod
    def for_models(cls, choices: Iterable[Choice], options: MethodOptions) -> "Gpus":
        if options.device == "cpu" or all(choice.name != "rgcn" for choice in choices):
            return cls()
        survey = tried_apart if options.device == "cuda" else _tried_if_driven
        return cls(options.device, partial(survey, options.backend))

    def usable(self, faults: Faults | None = None) -> list[str]:
        """Of this machine's, unless another's `faults` are given. It warns of the rest."""
        faults = self.survey() if faults is None else faults
        failed = {name: fault for name, fault in faults.items() if fault}
        if failed and failed == faults:
            give_up(self.device, next(iter(failed.values())))
            return []
        for name, fault in failed.items():
            log.warning("GPU %s cannot be used (%s), so it is left out.", name, fault)
        return [name for name in faults if name not in failed]
