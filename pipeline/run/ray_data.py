"""Running a stage through Ray Data. Ray places the actors, and retries a chunk whose worker dies."""

import logging
import math
import pickle
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from ipaddress import ip_address
from itertools import islice
from socket import getaddrinfo
from typing import Any

from .. import process
from ..errors import CoherenceError, UsageError
from ..server.lifecycle import is_listening
from ..server.settings import is_managed
from .spreading import Result, Stage, cores

# One Ray Data job is this many chunks for each actor, which bounds the driver's memory on any corpus.
_CHUNKS_AN_ACTOR = 500
# Parsing is the slow part, so several actors share a GPU.
_ACTORS_A_GPU = 8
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


def _pool(nodes: Sequence[Mapping[str, float]], jobs: int | None, *, gpu: bool) -> tuple[int, float]:
    """How many actors the nodes' resources have room for, and the share of a GPU that each asks for."""
    with_gpus = [node for node in nodes if gpu and node.get("GPU") and node.get("CPU")]
    if not with_gpus:
        room = max(1, sum(int(node.get("CPU", 0)) for node in nodes))
        return min(room, jobs or room), 0
    gpus = sum(node["GPU"] for node in with_gpus)
    # Ray fills one GPU before the next, so a smaller share than needed would leave some idle.
    cores_a_gpu = max(node["CPU"] / node["GPU"] for node in with_gpus)
    sharing = math.ceil(min(cores_a_gpu, _ACTORS_A_GPU, jobs / gpus if jobs else math.inf))
    room = sum(int(min(node["CPU"], sharing * node["GPU"])) for node in with_gpus)
    return min(room, jobs or room), 1 / sharing


class _Actor:
    def __init__(self, pickled: bytes) -> None:
        process.claim(threads=1)
        self._stage = pickle.loads(pickled)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            return {"results": pickle.dumps(self._stage(pickle.loads(row["chunk"])))}
        except CoherenceError as error:
            # As a value, it reaches the user without Ray's traceback around it.
            return {"results": pickle.dumps(error)}


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].partition(" Worker exit type")[0][:400]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    # Under `uv run`, Ray would upload the working folder and build a new environment for every worker.
    settings = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    # `max_restarts` has no named parameter to take its place.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    if address == "local":
        # This keeps a cluster of one machine on loopback.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with process.defaults(**settings):
        import ray
        import ray.data

    ours = not ray.is_initialized()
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


def spread(
    stage: Stage[Result],
    chunks: Iterable[object],
    address: str,
    *,
    jobs: int | None,
    gpu: bool,
    database: bool,
) -> Iterator[Result]:
    """The stage's results for each chunk, in order."""
    with _connected(address) as ray:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        if database and is_managed() and not all(_is_here(node["NodeManagerAddress"]) for node in nodes):
            raise _loopback_only(address)
        actors, share = _pool([node["Resources"] for node in nodes], jobs, gpu=gpu)
        # A cluster that can add nodes does so only when more actors are asked for than fit.
        most = jobs or actors
        chunks = filter(None, chunks)
        while rows := [{"chunk": pickle.dumps(chunk)} for chunk in islice(chunks, _CHUNKS_AN_ACTOR * most)]:
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
            # The dataset's own copy of the settings: the global ones belong to the user's program.
            dataset.context.execution_options.preserve_order = True
            dataset.context.enable_progress_bars = False
            dataset.context.print_on_execution_start = False
            done = dataset.map(
                _Actor,
                fn_constructor_args=(pickle.dumps(stage),),
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, initial_size=min(actors, len(rows)), max_size=min(most, len(rows))
                ),
                num_cpus=1,
                num_gpus=share,
                max_restarts=_RESTARTS,
            )
            for batch in done.iter_batches(batch_size=None, prefetch_batches=0):
                for results in map(pickle.loads, batch["results"]):
                    if isinstance(results, CoherenceError):
                        raise results
                    yield from results
