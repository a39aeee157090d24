"""Context managers that shield a model from torch's global settings, and leave them as the caller set them."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.backends.cudnn.rnn
from torch.overrides import TorchFunctionMode

_backends: Any = torch.backends  # Torch gives its settings no types.
_FULL = "none", "ieee"
# The settings are the whole process's, so the last thread to leave puts them back.
_lock, _inside, _undo = threading.Lock(), list[None](), ExitStack()
# Two threads that both put the random state back would leave it seeded.
_seeding = threading.RLock()


def _restore(setting: Any, value: str) -> None:
    # A setting that inherited its value must go on inheriting.
    setting.fp32_precision = "none"
    if setting.fp32_precision != value:
        setting.fp32_precision = value


def _override(setting: Any) -> None:
    _undo.callback(_restore, setting, setting.fp32_precision)
    setting.fp32_precision = "ieee"


@contextmanager
def float32(*, cudnn: bool = False) -> Iterator[None]:
    """No autocast, no other default dtype, and no TF32 or bfloat16 inside float32 matmuls.

    cuDNN's LSTM uses TF32 unasked. Without `cudnn`, nothing is touched in a program that has set nothing.
    """
    # Parents first: a setting that is still reduced after them has a value of its own.
    settings = [
        _backends,
        _backends.cudnn,
        _backends.cuda.matmul,
        _backends.mkldnn.matmul,
        _backends.mkldnn.rnn,
    ]
    with _lock:
        _inside.append(None)
        if cudnn and _backends.cudnn.fp32_precision == "none":
            # The LSTM's own default could not be put back, but it yields to this.
            _override(_backends.cudnn)
        for setting in settings + [_backends.cudnn.rnn] * cudnn:
            if setting.fp32_precision not in _FULL:
                _override(setting)
        if (dtype := torch.get_default_dtype()) != torch.float32:
            _undo.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
    try:
        with ExitStack() as stack:
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(device, enabled=False))
            yield
    finally:
        with _lock:
            _inside.pop()
            if not _inside:
                _undo.close()


@contextmanager
def inference() -> Iterator[None]:
    with float32(), torch.inference_mode():
        yield


class SkipInit(TorchFunctionMode):
    """Modules made inside the block are not initialised, because their weights will be loaded.

    The meta device would do the same, but initialising on it imports SymPy, which takes half a second.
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
