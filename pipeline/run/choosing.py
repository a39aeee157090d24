"""From options to a method, and to the signature of its scores."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..errors import InputError, UsageError
from ..graph.built import written
from ..lazy import Lazy
from ..methods.architectures import ARCHITECTURES
from ..methods.base import Method
from ..methods.coreferring import Coreferring
from ..methods.devices import require_gpu
from ..methods.entity_graph import EntityGraph
from ..methods.model_file import digest, read_model, read_settings
from ..methods.reachability import Reachability
from ..options import MethodOptions
from ..release import VERSION

_SHIPPED = Path(__file__).parent.parent / "data"
# No smaller model than `careful` is good enough to be the standard one.
MODELS = {"standard": "careful", "careful": "careful", "fast": "fast"}


@dataclass(frozen=True)
class Choice:
    """A method with its options settled. Its model is loaded on first use, in each process."""

    name: str
    described: dict[str, object]  # what its scores depend on, besides the graph
    method: Lazy[Method]
    model: Path | None = None
    reads: bool = False

    def signature(self, graph_settings: Mapping[str, str]) -> str:
        return written({"coherence": VERSION, "method": self.name, **self.described, **graph_settings})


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


def _in_float32(loaded: Lazy[Method]) -> Method:
    (method := loaded()).keep_float32()
    return method


def _at_precision(choice: Choice) -> Choice:
    precision = os.environ.get("COHERENCE_PRECISION") or "auto"
    if precision not in ("auto", "float32"):
        raise UsageError(f"COHERENCE_PRECISION is {precision[:60]!r}. Set it to auto or float32.")
    if precision == "auto":
        return choice
    described = choice.described | {"precision": precision}
    return replace(choice, described=described, method=Lazy(partial(_in_float32, choice.method)))


def choose(options: MethodOptions) -> Choice:
    """Check the method's options and its model file, before any text is read."""
    choice = _chosen(options)
    # A reader's graph has pronouns as a relation of their own.
    if choice.reads:
        return _at_precision(choice)
    if not options.coreference:
        return choice
    described = choice.described | {"coreference": "yes"}
    return replace(choice, described=described, method=Lazy(partial(_coreferring, choice.method)))


def check_device(options: MethodOptions) -> None:
    """For work on this machine. A cluster has GPUs of its own."""
    if options.device == "cuda":
        require_gpu()
