"""Starting and stopping the server. It has its own thread, so that Ctrl-C reaches the caller as usual."""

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
from ..readers import ReadOptions
from ..scoring.scorer import Scorer, remember_inputs
from .app import create_app
from .batching import Queue
from .editor import Draft, explain_draft
from .guard import HeaderTimeoutProtocol, is_loopback

log = logging.getLogger("coherence")
_GRACE_SECONDS = 3
# Longer than proxies keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75
_WARM_UP = "Ana bought a boat. Taxes rose in March. She sailed the boat out of the harbour."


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
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        message = f"Cannot listen on {host} port {port} ({error}). Check --host and --port."
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"Port {port} is in use. Stop what uses it, or give another --port."
        raise CoherenceError(message) from None
    # Connections inherit it. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def running(host: str, port: int, options: RunOptions) -> Iterator[str]:
    """Yields the address once the service is warm. Requests that come before then wait."""
    token, queue, host = _token(), Queue(), host.strip("[]").lower()
    with _listen(host, port, token) as listener, Scorer(**vars(replace(options, jobs=1))) as scorer:
        name = "127.0.0.1" if host in ("", "0.0.0.0") else f"[{host}]" if ":" in host else host
        config = uvicorn.Config(
            create_app(scorer, options.part(ReadOptions), queue, token),
            http=HeaderTimeoutProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="coherence-http", daemon=True)
        thread.start()
        try:
            explain_draft(scorer, Draft(text=_WARM_UP, markdown=True))
            remember_inputs(scorer)
            queue.start()
            yield f"http://{name}:{listener.getsockname()[1]}"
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
