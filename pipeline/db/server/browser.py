"""Neo4j's own Browser, served from its jar on loopback. It is a static page that speaks Bolt itself."""

import html
import json
import mimetypes
import threading
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlencode, urlsplit

from ...errors import UsageError
from . import jars
from .settings import HOST, Connection

USUAL_PORT = 7474
# The only name for this machine from which the Browser takes a guide.
_GUIDE_HOST = "localhost"


def _guide(queries: Mapping[str, str]) -> str:
    """A page for the Browser's `:play`, where a click on a statement puts it in the editor."""
    parts = (
        f'<h4>{html.escape(name)}</h4><pre class="code runnable">{html.escape(text.strip())}</pre>'
        for name, text in queries.items()
    )
    return f"<article><h3>Named queries</h3><p>Click one, then run it.</p>{''.join(parts)}</article>"


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, jar: zipfile.ZipFile, connection: Connection, guide: str, *arguments: Any) -> None:
        self._jar, self._connection, self._guide = jar, connection, guide
        super().__init__(*arguments)

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if path == "/" and "json" in self.headers.get("Accept", "") + self.headers.get("Content-Type", ""):
            # What Neo4j's own HTTP port would say of the way to Bolt.
            self._send(json.dumps({"bolt_direct": self._connection.uri}).encode(), "application/json")
        elif path == "/queries":
            self._send(self._guide.encode(), "text/html; charset=utf-8")
        else:
            name = "browser" + ("/index.html" if path == "/" else path)
            try:
                self._send(self._jar.read(name), mimetypes.guess_type(name)[0] or "application/octet-stream")
            except KeyError:
                self.send_error(HTTPStatus.NOT_FOUND)

    def do_OPTIONS(self) -> None:
        self._send(b"", "text/plain")

    def _send(self, body: bytes, kind: str) -> None:
        port = self.connection.getsockname()[1]
        allowed = f"http://{_GUIDE_HOST}:{port} ws://{urlsplit(self._connection.uri).netloc}"
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Access-Control-Allow-Origin", f"http://{HOST}:{port}")
        self.send_header("Access-Control-Allow-Headers", "*")
        # The Browser would also fetch news and send usage figures.
        self.send_header(
            "Content-Security-Policy",
            f"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: {allowed}; frame-ancestors 'none'",
        )
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_: object) -> None:
        """A page that is closed while it loads is no news."""


def _bound(port: int | None, handler: "partial[_Handler]") -> _Server:
    try:
        # The Browser keeps its history and favourites by port.
        return _Server((HOST, USUAL_PORT if port is None else port), handler)
    except (OSError, OverflowError) as error:
        if port is None:
            return _bound(0, handler)
        raise UsageError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from None


@contextmanager
def served(connection: Connection, queries: Mapping[str, str], port: int | None) -> Iterator[str]:
    """The page's address, for as long as the block lasts. Nothing that is served is secret."""
    with (
        zipfile.ZipFile(jars.browser()) as jar,
        _bound(port, partial(_Handler, jar, connection, _guide(queries))) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            root = f"http://{HOST}:{server.server_port}/"
            guide = f"http://{_GUIDE_HOST}:{server.server_port}/queries"
            bolt = connection.uri.replace("://", f"://{connection.username}@")
            yield f"{root}?{urlencode({'dbms': bolt, 'cmd': 'play', 'arg': guide}, safe=':/@')}"
        finally:
            server.shutdown()
