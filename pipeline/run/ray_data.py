"""Running a stage through Ray Data. Ray places the actors, and retries a chunk whose worker dies."""

import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from ipaddress import ip_address
from itertools import islice
from socket import gethostbyname
from typing import Any

from .. import process
from ..errors import CoherenceError, UsageError
from .spreading import Result, Setup, Stage

# One Ray Data job is this many chunks for each actor, which bounds the driver's memory on any corpus.
_CHUNKS_AN_ACTOR = 500


def _managed_database() -> bool:
    from ..server.settings import is_managed

    return is_managed()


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
    if (
        database
        and _managed_database()
        and address not in ("local", "auto")
        and not _is_here(address.rpartition(":")[0])
    ):
        raise _loopback_only(address)


def _is_here(host: str) -> bool:
    import psutil

    try:
        found = gethostbyname(host)
    except OSError:
        return False
    return ip_address(found).is_loopback or any(
        own.address == found for card in psutil.net_if_addrs().values() for own in card
    )


class _Actor:
    def __init__(self, pickled: bytes) -> None:
        process.claim(threads=1)
        make, setup = pickle.loads(pickled)
        self._stage = make(setup)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            return {"results": pickle.dumps(self._stage(pickle.loads(row["chunk"])))}
        except CoherenceError as error:
            # As a value, it reaches the user without Ray's traceback around it.
            return {"results": pickle.dumps(error)}


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Under `uv run`, Ray would upload the working folder and build a new environment for every worker.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    if address == "local":
        # Ray has no password, so a cluster of this machine alone stays on loopback.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray
    import ray.data

    ours = not ray.is_initialized()
    try:
        if ours:
            local: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
            with redirect_stdout(sys.stderr):
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **local)
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield ray
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise CoherenceError(
            f"Ray at {address} failed: {str(error).strip().splitlines()[-1][:300]} Check that the cluster is up, "
            "and that every node has text-coherence and any --model file. Running again finishes the job."
        ) from None
    finally:
        if ours:
            ray.shutdown()


def spread(
    make: Callable[[Setup], Stage[Result]],
    setup: Setup,
    chunks: Iterable[object],
    address: str,
    *,
    jobs: int | None,
    gpu: bool,
    database: bool,
) -> Iterator[Result]:
    """The results of `make(setup)(chunk)` for each chunk, in order. Each actor makes the stage once."""
    with _connected(address) as ray:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        if (
            database
            and _managed_database()
            and not all(_is_here(node["NodeManagerAddress"]) for node in nodes)
        ):
            raise _loopback_only(address)
        resources = ray.cluster_resources()
        gpus = resources.get("GPU", 0) if gpu else 0
        # Parsing is the slow part, so a GPU is shared by as many actors as its node has cores, up to eight.
        actors = jobs or max(1, int(min(resources.get("CPU", 1), 8 * gpus or float("inf"))))
        share = 1 / -(-actors // gpus) if gpus else 0
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        context.print_on_execution_start = False

        chunks = iter(chunks)
        while rows := [{"chunk": pickle.dumps(chunk)} for chunk in islice(chunks, _CHUNKS_AN_ACTOR * actors)]:
            done = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                _Actor,
                fn_constructor_args=(pickle.dumps((make, setup)),),
                compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(actors, len(rows))),
                num_cpus=1,
                num_gpus=share,
            )
            for batch in done.iter_batches(batch_size=None):
                for results in map(pickle.loads, batch["results"]):
                    if isinstance(results, CoherenceError):
                        raise results
                    yield from results
