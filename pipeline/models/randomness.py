"""Torch's random state belongs to the program that calls us."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# Two threads that both put the state back would leave it seeded.
_seeding = threading.RLock()


class Blank(TorchFunctionMode):
    """Modules made inside the block get no starting weights, because theirs will be loaded.

    The meta device would do the same, but drawing on it imports SymPy, which takes half a second.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init" or func is torch.Tensor.uniform_:
            return args[0] if args else (kwargs or {})["tensor"]
        return func(*args, **(kwargs or {}))


@contextmanager
def seeded(seed: int = 0) -> Iterator[None]:
    """Inside the block, torch draws from this seed. After it, torch goes on from where it was."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()  # type: ignore[no-untyped-call]
    with _seeding, torch.random.fork_rng(devices):
        torch.default_generator.manual_seed(seed)
        if devices:
            torch.cuda.manual_seed_all(seed)
        yield
