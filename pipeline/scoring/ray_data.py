"""Running a stage through Ray Data. Ray places the actors, and retries a chunk whose worker dies."""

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
from typing import Any, NamedTuple

from ..db.server.lifecycle import is_listening
from ..db.server.settings import is_managed
from ..errors import CoherenceError, UsageError
from ..runtime import process
from .gpus import Gpus
from .parallel import NO_GPU, Result, Steps, cores

# One Ray Data job is this many chunks for each actor, which bounds the driver's memory on any corpus.
_CHUNKS_AN_ACTOR = 500
# Beside GPUs, one actor stores what this many parse. It mostly waits, and so asks for no core.
_PARSERS_A_WRITER = 4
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


class _Pool(NamedTuple):
    """Actors that take one step of a stage: how many to start with and to grow to, and what each asks for."""

    step: str
    actors: int
    most: int
    cores: int = 0
    gpus: int = 0


def _pools(nodes: Sequence[Mapping[str, float]], jobs: int | None, *, gpu: bool) -> list[_Pool]:
    room = max(1, sum(int(node.get("CPU", 0)) for node in nodes))
    # A cluster that can add nodes does so only when more actors are asked for than fit.
    actors, most = min(room, jobs or room), jobs or room
    if not gpu:
        return [_Pool("__call__", actors, most, cores=1)]
    judges = min(most, sum(int(node.get("GPU", 0)) for node in nodes))
    writers = max(1, actors // _PARSERS_A_WRITER)
    return [
        _Pool("prepare", actors, most, cores=1),
        _Pool("judge", judges, judges, gpus=1),
        _Pool("finish", writers, writers),
    ]


class _Actor:
    def __init__(self, pickled: bytes, pool: _Pool) -> None:
        process.claim(threads=1)
        if not pool.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = NO_GPU
        self._step = getattr(pickle.loads(pickled), pool.step)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        given = pickle.loads(row["chunk"])
        try:
            return row if isinstance(given, CoherenceError) else {"chunk": pickle.dumps(self._step(given))}
        except CoherenceError as error:
            # As a value, it reaches the user without Ray's traceback around it.
            return {"chunk": pickle.dumps(error)}


def _has_gpus(ray: Any, nodes: Sequence[Mapping[str, float]], gpus: Gpus) -> bool:
    """One of the cluster's GPUs is tried, and stands for all."""
    if gpus.device == "cpu" or not any(node.get("GPU", 0) >= 1 for node in nodes):
        return False
    survey = ray.remote(num_cpus=0, num_gpus=1)(lambda: gpus.survey())
    return bool(gpus.usable(ray.get(survey.remote())))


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


def spread(
    stage: Steps[Result],
    chunks: Iterable[object],
    address: str,
    *,
    jobs: int | None,
    gpus: Gpus,
    database: bool,
) -> Iterator[Result]:
    """The stage's results for each chunk, in order."""
    with _connected(address) as ray:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        if database and is_managed() and not all(_is_here(node["NodeManagerAddress"]) for node in nodes):
            raise _loopback_only(address)
        resources = [node["Resources"] for node in nodes]
        pools = _pools(resources, jobs, gpu=_has_gpus(ray, resources, gpus))
        chunks, size = filter(None, chunks), _CHUNKS_AN_ACTOR * pools[0].most
        while rows := [{"chunk": pickle.dumps(chunk)} for chunk in islice(chunks, size)]:
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
            # The dataset's own copy of the settings: the global ones belong to the user's program.
            dataset.context.execution_options.preserve_order = True
            dataset.context.enable_progress_bars = False
            dataset.context.print_on_execution_start = False
            for pool in pools:
                with warnings.catch_warnings():
                    # `max_restarts` has no named parameter to take its place.
                    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
                    dataset = dataset.map(
                        _Actor,
                        fn_constructor_args=(pickle.dumps(stage), pool),
                        compute=ray.data.ActorPoolStrategy(
                            min_size=1,
                            initial_size=min(pool.actors, len(rows)),
                            max_size=min(pool.most, len(rows)),
                        ),
                        num_cpus=pool.cores,
                        num_gpus=pool.gpus,
                        max_restarts=_RESTARTS,
                    )
            for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                for results in map(pickle.loads, batch["chunk"]):
                    if isinstance(results, CoherenceError):
                        raise results
                    yield from results
