"""Mapping a function over batches with Ray Data. Ray places the actors, and retries a batch whose worker dies."""

import logging
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from importlib.util import find_spec
from ipaddress import ip_address
from itertools import islice
from socket import getaddrinfo
from typing import Any

from ..db.server import is_listening, is_managed
from ..errors import CoherenceError, UsageError
from ..options import RunOptions
from ..runtime import process
from .parallel import NO_GPU, BatchFunction, Result, cores, gpu_slots, probe_gpus

# One Ray Data job is this many batches for each actor, which bounds the driver's memory on any corpus.
_BATCHES_PER_ACTOR = 500
# Ray's default has no end, so a document that exhausts a worker's memory would be tried for ever.
_RESTARTS = 3


def _loopback_only(address: str) -> UsageError:
    return UsageError(
        f"The Ray cluster at {address} has other machines, and the managed Neo4j listens on this one only. "
        "Set NEO4J_URI to a server that every node can reach, or use --no-knowledge --no-store."
    )


def check(address: str, *, database: bool) -> None:
    """Refuse what cannot work, before anything is started."""
    if not find_spec("ray"):
        raise CoherenceError("--ray needs Ray. Install text-coherence with its `ray` extra.")
    if address.startswith("ray://"):
        raise UsageError(
            f"Ray Data does not run through a client address such as {address}. Give the head's HOST:PORT."
        )
    if address in ("local", "auto"):
        return
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"--ray {address!r} is not an address. Give the head's HOST:PORT, auto or local.")
    host = host.strip("[]")
    if database and is_managed() and not _is_here(host):
        raise _loopback_only(address)
    # Ray itself would keep trying for minutes.
    if not is_listening(host, int(port)):
        raise CoherenceError(f"Nothing answers at {address}. Check the address, and that Ray's head is up.")


def _is_here(host: str) -> bool:
    import psutil

    try:
        found = {str(entry[4][0]) for entry in getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return False
    local = {entry.address for card in psutil.net_if_addrs().values() for entry in card}
    return any(address in local or ip_address(address).is_loopback for address in found)


def _actors(nodes: Sequence[Mapping[str, float]], jobs: int | None, per_gpu: int) -> tuple[int, int]:
    """How many to start with, and how many to grow to. Each takes a core, and with `per_gpu` a share of a GPU."""
    room = [int(node.get("CPU", 0)) for node in nodes]
    if per_gpu:
        room = [min(cpus, per_gpu * int(node.get("GPU", 0))) for cpus, node in zip(room, nodes, strict=True)]
    fitting = max(1, sum(room))
    # A cluster that can add nodes does so only when more actors are asked for than fit.
    return min(fitting, jobs or fitting), jobs or fitting


class _Actor:
    def __init__(self, function: bytes, gpu: bool) -> None:
        process.configure("worker")
        if not gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = NO_GPU
        self._function = pickle.loads(function)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            return {"batch": pickle.dumps(self._function(pickle.loads(row["batch"])))}
        except CoherenceError as error:
            # As a value, it reaches the user without Ray's traceback around it.
            return {"batch": pickle.dumps(error)}


def _actors_per_gpu(ray: Any, nodes: Sequence[Mapping[str, float]], options: RunOptions) -> int:
    """One of the cluster's GPUs is probed, and stands for all."""
    if options.device == "cpu" or not any(node.get("GPU", 0) >= 1 and node.get("CPU") for node in nodes):
        return 0
    probe = ray.remote(num_cpus=0, num_gpus=1)(probe_gpus)
    return len(gpu_slots(ray.get(probe.remote(options.backend)), options.device))


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].partition(" Worker exit type")[0][:400]


def _restorer() -> Callable[[], None]:
    """What puts back the settings that Ray changes as it starts, and leaves changed as it stops."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("ray", "ray.data"))}
    handler, hook = signal.getsignal(signal.SIGTERM), os.environ.get("PYTHONBREAKPOINT")

    def restore() -> None:
        for logger, level in levels.items():
            logger.setLevel(level)
        os.environ.pop("PYTHONBREAKPOINT", None)
        if hook is not None:
            os.environ["PYTHONBREAKPOINT"] = hook
        with suppress(TypeError, ValueError):  # The handler is not Python's, or this is not the main thread.
            signal.signal(signal.SIGTERM, handler)

    return restore


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    # Under `uv run`, Ray would upload the working folder and build a new environment for every worker.
    settings = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local":
        # This keeps a cluster of one machine on loopback.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with process.defaults(**settings):
        import ray
        import ray.data

    ours, restore = not ray.is_initialized(), _restorer()
    try:
        if ours:
            # Ray would count every core of the machine, even those that this process may not use.
            local: dict[str, Any] = (
                {"include_dashboard": False, "num_cpus": cores()} if address == "local" else {}
            )
            # Ray reports a dead worker on stdout, among the rows, and has no public switch for that.
            ray._private.worker._worker_logs_enabled = False
            with process.defaults(**settings), redirect_stdout(sys.stderr):
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **local)
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield ray
    except ray.exceptions.RayActorError as error:
        raise CoherenceError(
            f"A Ray worker could not start, or died again and again: {_last_line(error)} Check the nodes' memory, "
            "and that each has text-coherence and any --model file. Running again finishes the job."
        ) from None
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise CoherenceError(
            f"Ray at {address} failed: {_last_line(error)} Check that the cluster is up and that this machine has "
            "its token. Running again finishes the job."
        ) from None
    finally:
        if ours:
            ray.shutdown()
            ray._private.worker._worker_logs_enabled = True
            restore()


def map_batches(
    function: BatchFunction[Result],
    batches: Iterable[object],
    address: str,
    options: RunOptions,
    *,
    database: bool,
) -> Iterator[Result]:
    """Each batch's results, in order."""
    with _connected(address) as ray:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        if database and is_managed() and not all(_is_here(node["NodeManagerAddress"]) for node in nodes):
            raise _loopback_only(address)
        resources = [node["Resources"] for node in nodes]
        per_gpu = _actors_per_gpu(ray, resources, options)
        initial, most = _actors(resources, options.jobs, per_gpu)
        batches, size = filter(None, batches), _BATCHES_PER_ACTOR * most
        while rows := [{"batch": pickle.dumps(batch)} for batch in islice(batches, size)]:
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
            # The dataset's own copy of the settings: the global ones belong to the user's program.
            dataset.context.execution_options.preserve_order = True
            dataset.context.enable_progress_bars = False
            dataset.context.print_on_execution_start = False
            actors = ray.data.ActorPoolStrategy(
                min_size=1, initial_size=min(initial, len(rows)), max_size=min(most, len(rows))
            )
            with warnings.catch_warnings():
                # `max_restarts` has no named parameter to take its place.
                warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
                dataset = dataset.map(
                    _Actor,
                    fn_constructor_args=(pickle.dumps(function), bool(per_gpu)),
                    compute=actors,
                    num_cpus=1,
                    num_gpus=1 / per_gpu if per_gpu else 0,
                    max_restarts=_RESTARTS,
                )
            for block in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                for results in map(pickle.loads, block["batch"]):
                    if isinstance(results, CoherenceError):
                        raise results
                    yield from results
