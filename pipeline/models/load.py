"""From options to a model that is loaded on first use, and to the signature of its scores."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..errors import InputError, UsageError
from ..graph import DocumentGraph
from ..graph.sentence_graph import format_settings
from ..nlp.coreference import with_pronouns
from ..options import STRICTNESS, MethodOptions
from ..runtime.lazy import Lazy
from ..runtime.release import VERSION
from .base import Method, Score
from .devices import choose_device, cpu_has, has_gpu_driver, require_gpu
from .graph_methods import EntityGraph, Grid, Reachability
from .model_file import SHIPPED, ModelFile, digest, read_model

# No smaller model than `careful` is good enough to be the standard one.
_NAMES = {"standard": "careful", "careful": "careful", "fast": "fast"}
# The method of each architecture that a model file can name. "deberta" is the default model's, and "reader" was.
_METHODS = {"grid": "grid", "paper": "rgcn", "edge-aware": "rgcn", "deberta": "rgcn", "reader": "rgcn"}
# The default model encodes sentences together, so each order of a text costs it a full pass.
_WORD_BUDGET = 2_000


@dataclass
class LazyModel:
    """A method whose options have been checked. `method()` loads it, once in each process."""

    name: str
    settings: dict[str, object]  # what its scores depend on, besides the graph
    options: MethodOptions
    path: Path | None = None
    architecture: str | None = None
    precision: str | None = None  # the same in every worker, so that the signature is true
    word_budget: float = math.inf  # `evaluate` tries a text in as many orders as hold about this many words.
    method: Lazy[Method] = field(init=False)

    def __post_init__(self) -> None:
        self.method = Lazy(partial(_load, self.options, self.path, self.precision))

    def signature(self, graph_settings: Mapping[str, str]) -> str:
        settings = self.settings | ({"precision": self.precision} if self.precision else {})
        return format_settings({"coherence": VERSION, "method": self.name, **settings, **graph_settings})

    def for_cluster(self) -> "LazyModel":
        """Its nodes may have to emulate bfloat16, which is slow, so they use it only when asked to."""
        automatic = self.precision == "bfloat16" and "precision" not in self.settings
        return replace(self, precision="float32") if automatic else self


def load_model(options: MethodOptions) -> LazyModel:
    """Check the method's options and its file, before any text is read and without importing torch."""
    coreference: dict[str, object] = {"coreference": "yes"} if options.coreference else {}
    if options.method in ("reachability", "entity-graph"):
        if options.model:
            raise UsageError(f"{options.method} has no model. Leave out --model, or leave out --method.")
        paths = {"paths": options.paths} if options.method == "reachability" else {}
        edges = {"projection": options.projection, "distance": "yes" if options.distance else "no"}
        return LazyModel(options.method, {**paths, **edges, **coreference}, options)

    path = _model_path(options)
    architecture = _architecture(path)
    if options.method not in (None, method := _METHODS[architecture]):
        raise UsageError(
            f"{path} is a {method} model, and the method is {options.method}. Leave out --method."
        )
    settings: dict[str, object] = {"model": digest(path)}
    if architecture not in ("deberta", "reader"):
        return LazyModel(method, settings | coreference, options, path.absolute(), architecture)
    options = replace(options, coreference=False)  # Its graph has coreference as a relation of its own.
    if architecture == "reader":
        return LazyModel(method, settings, options, path.absolute(), architecture, word_budget=_WORD_BUDGET)

    precision = os.environ.get("COHERENCE_PRECISION") or "auto"
    if precision in ("float32", "bfloat16"):
        settings["precision"] = precision
    elif precision == "auto":
        on_cpu = options.device == "cpu" or (options.device == "auto" and not has_gpu_driver())
        precision = "bfloat16" if on_cpu and cpu_has(b"avx512_bf16") else "float32"
    else:
        raise UsageError(f"COHERENCE_PRECISION is {precision[:60]!r}. Set it to auto, float32 or bfloat16.")
    return LazyModel(method, settings, options, path.absolute(), architecture, precision, _WORD_BUDGET)


def check_device(options: MethodOptions) -> None:
    """For work on this machine. A cluster has GPUs of its own."""
    if options.device == "cuda":
        require_gpu()


def _model_path(options: MethodOptions) -> Path:
    """A file of the user's keeps its name, even if a shipped model has it too."""
    model = options.model
    if not model:
        return SHIPPED / f"{'grid' if options.method == 'grid' else _NAMES['standard']}.safetensors"
    if model in _NAMES and not Path(model).is_file():
        return SHIPPED / f"{_NAMES[str(model)]}.safetensors"
    return Path(model)


def _architecture(path: Path) -> str:
    name = str(read_model(path).settings.get("architecture"))
    if name == "checkpoint":
        raise InputError(
            f"{path} is a checkpoint, not a model. Run the `coherence train` command again to finish it."
        )
    if name not in _METHODS:
        raise InputError(
            f"{path} has the architecture {name[:60]!r}, and this release knows {', '.join(_METHODS)}. "
            "Upgrade text-coherence."
        )
    return name


def _load(options: MethodOptions, path: Path | None, precision: str | None) -> Method:
    if path:
        try:
            method = from_file(read_model(path), options, precision)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error!r:.100}). Train or fetch it again.") from None
    elif options.method == "entity-graph":
        method = EntityGraph(options.projection, options.distance)
    else:
        method = Reachability(options.paths, options.projection, options.distance)
    return _WithCoreference(method) if options.coreference else method


def from_file(file: ModelFile, options: MethodOptions, precision: str | None = None) -> Method:
    if (architecture := file.settings["architecture"]) == "grid":
        return Grid(file.arrays["weights"])
    from .fast import FastModel
    from .paper import PaperModel
    from .rgcn import RGCNModel
    from .roberta.model import RobertaModel
    from .standard import StandardModel

    classes: dict[str, type[RGCNModel]] = {
        "paper": PaperModel,
        "edge-aware": FastModel,
        "deberta": StandardModel,
        "reader": RobertaModel,
    }
    device = choose_device(options.device, options.backend)
    model = classes[architecture].from_file(file)
    model.strictness, model.use_bfloat16 = STRICTNESS[options.strictness], precision == "bfloat16"
    return model.use_backend(options.backend).to(device)


@dataclass
class _WithCoreference(Method):
    """Pronouns count as mentions. Each order is resolved afresh, or they would give the true order away."""

    method: Method

    def value(self, graph: DocumentGraph) -> float:
        return self.method.value(with_pronouns(graph))

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return self.method.score_all([with_pronouns(graph) for graph in graphs])
