"""The kinds of model file, and how each is loaded. Torch is imported only for one that needs it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..options import STRICTNESS, MethodOptions
from .base import Method
from .devices import choose_device
from .model_file import ModelFile


class Architecture(NamedTuple):
    method: str
    load: Callable[[ModelFile, MethodOptions], Method]
    reads: bool = False  # A reader sees order, which makes each order of a text costly.


def _grid(model: ModelFile, _: MethodOptions) -> Method:
    from .grid import Grid

    return Grid(model.arrays["weights"])


def _network(model: ModelFile, options: MethodOptions) -> Method:
    from .rgcn.method import Rgcn, load_network

    network = load_network(model, options.backend)
    network.strictness = STRICTNESS[options.strictness]
    return Rgcn(network.to(choose_device(options.device, options.backend)))


def _reader(model: ModelFile, options: MethodOptions) -> Method:
    from .reading.method import Reading

    method = Reading(model, choose_device(options.device, options.backend), options.backend)
    weak = method.thresholds.weak * STRICTNESS[options.strictness]
    method.thresholds = replace(method.thresholds, weak=weak)
    return method


ARCHITECTURES = {
    "grid": Architecture("grid", _grid),
    "paper": Architecture("rgcn", _network),
    "edge-aware": Architecture("rgcn", _network),
    "reader": Architecture("rgcn", _reader, reads=True),
}
