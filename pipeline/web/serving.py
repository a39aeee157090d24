"""Starting and stopping. The server has its own thread, so that Ctrl-C reaches the caller as usual."""

import errno
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import uvicorn

from ..errors import CoherenceError, UsageError
from ..options import RunOptions
from ..scoring.scorer import Scorer
from .app import application
from .batching import Queue
from .guard import is_loopback
from .timeouts import IDLE_SECONDS, StopsClock, TimedProtocol
from .views import Views

log = logging.getLogger("coherence")
_GRACE_SECONDS = 3


def _token() -> str | None:
    token = os.environ.get("COHERENCE_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError(
            "COHERENCE_TOKEN has a character that a header cannot carry. Use ASCII letters and digits."
        )
    return token or None


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise UsageError(f"port is {port}. Give 1 to 65535, or 0 for any that is free.")
    if not token and not is_loopback(host):
        raise UsageError(
            f"The host {host!r} is not loopback, so others could use the service. "
            "Set COHERENCE_TOKEN to a secret that they must send, or leave out --host."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CoherenceError(
                f"Port {port} is in use. Stop what uses it, or give another --port."
            ) from None
        raise CoherenceError(
            f"Cannot listen on {host} port {port} ({error}). Check --host and --port."
        ) from None
    # Connections inherit it. Without it a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def running(host: str, port: int, options: RunOptions) -> Iterator[str]:
    """Yields the address once the service is warm. Requests that come before then wait."""
    token, queue, host = _token(), Queue(), host.strip("[]").lower()
    with _listen(host, port, token) as listener, Scorer(**vars(replace(options, jobs=1))) as scorer:
        name = "127.0.0.1" if host in ("", "0.0.0.0") else f"[{host}]" if ":" in host else host
        address, views = f"http://{name}:{listener.getsockname()[1]}", Views(scorer, options)
        server = uvicorn.Server(
            uvicorn.Config(
                StopsClock(application(views, queue, token)),
                http=TimedProtocol,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=IDLE_SECONDS,
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), name="coherence-http", daemon=True)
        thread.start()
        try:
            views.warm()
            queue.start()
            yield address
        finally:
            queue.stop()
            server.should_exit = True
            thread.join(_GRACE_SECONDS)
            # A client that is still sending would hold it for ever.
            server.force_exit = True


def serve(host: str, port: int, options: RunOptions) -> None:
    log.info("Loading the parser and the model.")
    with running(host, port, options) as address:
        log.info("Serving at %s (the API is described at /docs). Ctrl-C stops it.", address)
        while True:
            # On Windows, only a sleep is interrupted by Ctrl-C.
            time.sleep(1)
