"""From options to a method, and to the signature of its scores."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..errors import InputError, UsageError
from ..graph.sentence_graph import format_settings
from ..options import MethodOptions
from ..runtime.lazy import Lazy
from ..runtime.release import VERSION
from .architectures import ARCHITECTURES
from .base import Method
from .coreferring import Coreferring
from .devices import has_bfloat16, has_gpu_driver, require_gpu
from .entity_graph import EntityGraph
from .model_file import digest, read_model, read_settings
from .reachability import Reachability

_SHIPPED = Path(__file__).parent.parent / "data"
# No smaller model than `careful` is good enough to be the standard one.
MODELS = {"standard": "careful", "careful": "careful", "fast": "fast"}
_PRECISIONS = "float32", "bfloat16"


@dataclass(frozen=True)
class Choice:
    """A method with its options settled. Its model is loaded on first use, in each process."""

    name: str
    described: dict[str, object]  # what its scores depend on, besides the graph
    method: Lazy[Method]
    model: Path | None = None
    reads: bool = False
    precision: str | None = None  # of a method that has more than one

    def signature(self, graph_settings: Mapping[str, str]) -> str:
        described = self.described | ({"precision": self.precision} if self.precision else {})
        return format_settings({"coherence": VERSION, "method": self.name, **described, **graph_settings})

    def at(self, precision: str) -> "Choice":
        """Every process then uses this precision, whatever its hardware, so that the signature is true."""
        return replace(self, precision=precision, method=Lazy(partial(_at, precision, self.method)))

    def for_cluster(self) -> "Choice":
        """Its nodes may have to emulate bfloat16, which is slow, so they use it only when asked to."""
        return (
            self.at("float32") if self.precision == "bfloat16" and "precision" not in self.described else self
        )


def _at(precision: str, loaded: Lazy[Method]) -> Method:
    method = copy(loaded)()  # Through a copy, so that only this choice holds the model.
    method.may_halve = precision == "bfloat16"
    return method


def _loaded(path: Path, options: MethodOptions) -> Method:
    model = read_model(path)
    try:
        return ARCHITECTURES[model.settings["architecture"]].load(model, options)
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r:.100}). Train or fetch it again.") from None


def _model_path(options: MethodOptions) -> Path:
    """A file of the user's keeps its name, even if a shipped model has it too."""
    model = options.model
    if not model:
        return _SHIPPED / f"{'grid' if options.method == 'grid' else MODELS['standard']}.safetensors"
    if model in MODELS and not Path(model).is_file():
        return _SHIPPED / f"{MODELS[str(model)]}.safetensors"
    return Path(model)


def _with_model(options: MethodOptions) -> Choice:
    path = _model_path(options)
    name = str(read_settings(path).get("architecture"))
    if name == "checkpoint":
        raise InputError(
            f"{path} is a checkpoint, not a model. Run the `coherence train` command again to finish it."
        )
    if name not in ARCHITECTURES:
        raise InputError(
            f"{path} has the architecture {name[:60]!r}, and this release knows {', '.join(ARCHITECTURES)}. "
            "Upgrade text-coherence."
        )
    method, _, reads = ARCHITECTURES[name]
    if options.method not in (None, method):
        raise UsageError(
            f"{path} is a {method} model, and the method is {options.method}. Leave out --method."
        )
    path = path.absolute()
    return Choice(method, {"model": digest(path)}, Lazy(partial(_loaded, path, options)), path, reads)


def _chosen(options: MethodOptions) -> Choice:
    if options.method not in ("reachability", "entity-graph"):
        return _with_model(options)
    if options.model:
        raise UsageError(f"{options.method} has no model. Leave out --model, or leave out --method.")
    edges = options.projection, options.distance
    described: dict[str, object] = {"projection": edges[0], "distance": "yes" if edges[1] else "no"}
    if options.method == "entity-graph":
        return Choice(options.method, described, Lazy(partial(EntityGraph, *edges)))
    reachability = partial(Reachability, options.paths, *edges)
    return Choice(options.method, {"paths": options.paths, **described}, Lazy(reachability))


def _coreferring(plain: Lazy[Method]) -> Method:
    return Coreferring(plain())


def _at_precision(choice: Choice, device: str) -> Choice:
    """Settled without torch, which neither a run that finds its scores stored nor a parsing worker loads."""
    asked = os.environ.get("COHERENCE_PRECISION") or "auto"
    if asked in _PRECISIONS:
        return replace(choice, described=choice.described | {"precision": asked}).at(asked)
    if asked != "auto":
        raise UsageError(f"COHERENCE_PRECISION is {asked[:60]!r}. Set it to auto, float32 or bfloat16.")
    quicker = has_bfloat16() and (device == "cpu" or (device == "auto" and not has_gpu_driver()))
    return choice.at("bfloat16" if quicker else "float32")


def choose(options: MethodOptions) -> Choice:
    """Check the method's options and its model file, before any text is read."""
    choice = _chosen(options)
    # A reader's graph has pronouns as a relation of their own.
    if choice.reads:
        return _at_precision(choice, options.device)
    if not options.coreference:
        return choice
    described = choice.described | {"coreference": "yes"}
    return replace(choice, described=described, method=Lazy(partial(_coreferring, choice.method)))


def check_device(options: MethodOptions) -> None:
    """For work on this machine. A cluster has GPUs of its own."""
    if options.device == "cuda":
        require_gpu()
