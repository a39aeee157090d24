"""From options to a scorer, and to the signature of its scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ..errors import InputError, UsageError
from ..graph.built import written
from ..methods.base import Method
from ..methods.entity_graph import EntityGraph
from ..methods.reachability import Reachability
from ..options import RunOptions

_SHIPPED = Path(__file__).parent.parent / "data"
# No smaller model than `careful` is good enough to be the standard one.
MODELS = {"standard": "careful", "careful": "careful", "fast": "fast"}
_VERSION = version("text-coherence")


@dataclass(frozen=True)
class Choice:
    """A method with its options settled. It is small, so that workers can be sent it."""

    name: str
    described: dict[str, object]  # what its scores depend on, besides the graph
    options: RunOptions
    model: Path | None = None
    reads: bool = False  # Whether the model has a reader, which makes each order of a text costly.

    def signature(self, graph_settings: Mapping[str, str]) -> str:
        return written({"coherence": _VERSION, "method": self.name, **self.described, **graph_settings})

    def scorer(self) -> Method:
        options = self.options
        if self.model is None:
            if self.name == "entity-graph":
                return EntityGraph(options.projection, options.distance)
            return Reachability(options.paths, options.projection, options.distance)
        from ..methods.model_file import read_model

        model = read_model(self.model)
        try:
            if self.name == "grid":
                from ..methods.grid import Grid

                return Grid(model.arrays["weights"])
            from ..methods.rgcn.messages import choose_device
            from ..methods.rgcn.method import Rgcn, load_network

            device = choose_device(options.device, options.backend)
            if self.reads:
                from ..methods.reading.method import Reading

                return Reading(model, device, options.backend)
            network = load_network(model)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{self.model} is damaged ({error!r:.100}). Train or fetch it again.") from None
        network.backend = options.backend
        return Rgcn(network.to(device))


def _model_path(options: RunOptions) -> Path:
    """A file of the user's keeps its name, even if a shipped model has it too."""
    model = options.model
    if not model:
        return _SHIPPED / f"{'grid' if options.method == 'grid' else MODELS['standard']}.safetensors"
    if model in MODELS and not Path(model).is_file():
        return _SHIPPED / f"{MODELS[str(model)]}.safetensors"
    return Path(model)


def settle(options: RunOptions, *, elsewhere: bool = False) -> Choice:
    """Check the method's options and its model file, before any text is read. `elsewhere` has its own GPUs."""
    if options.device == "cuda" and not elsewhere:
        from ..methods.rgcn.messages import choose_device

        choose_device(options.device, options.backend)
    if options.method in ("reachability", "entity-graph"):
        if options.model:
            raise UsageError(f"{options.method} has no model. Leave out --model, or leave out --method.")
        described: dict[str, object] = {"paths": options.paths} if options.method == "reachability" else {}
        described |= {"projection": options.projection, "distance": "yes" if options.distance else "no"}
        return Choice(options.method, described, options)
    from ..methods.model_file import digest, read_settings

    path = _model_path(options)
    settings = read_settings(path)
    name = settings.get("method")
    if name not in ("rgcn", "grid"):
        raise InputError(
            f"{path} is a checkpoint, not a model. Run the `coherence train` command again to finish it."
        )
    if options.method not in (None, name):
        raise UsageError(f"{path} is a {name} model, and the method is {options.method}. Leave out --method.")
    return Choice(
        name, {"model": digest(path)}, options, path.absolute(), settings.get("architecture") == "reader"
    )
