"""Neo4j's own Browser, served from its jar on loopback. It is a static page that speaks Bolt itself."""

import html
import json
import mimetypes
import threading
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode, urlsplit

from ...errors import UsageError
from ...runtime import files
from . import java
from .home import HOST, Connection

JAR = java.Jar(
    "org/neo4j/client/neo4j-browser/5.24.0/neo4j-browser-5.24.0.jar",
    14_940_864,
    "064b3291c4236002c9ea04c89592ebebc80fe1f790eda36642599c9a1ee80bb8",
)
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
    server: "_Server"

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if path == "/" and "json" in self.headers.get("Accept", "") + self.headers.get("Content-Type", ""):
            # What Neo4j's own HTTP port gives as its discovery document.
            self._send(json.dumps({"bolt_direct": self.server.bolt_uri}).encode(), "application/json")
        elif path == "/queries":
            self._send(self.server.guide.encode(), "text/html; charset=utf-8")
        else:
            name = "browser" + ("/index.html" if path == "/" else path)
            try:
                self._send(
                    self.server.jar.read(name), mimetypes.guess_type(name)[0] or "application/octet-stream"
                )
            except KeyError:
                self.send_error(HTTPStatus.NOT_FOUND)

    def do_OPTIONS(self) -> None:
        self._send(b"", "text/plain")

    def _send(self, body: bytes, kind: str) -> None:
        port = self.server.server_port
        allowed = f"http://{_GUIDE_HOST}:{port} ws://{urlsplit(self.server.bolt_uri).netloc}"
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
    jar: zipfile.ZipFile
    bolt_uri: str
    guide: str

    def handle_error(self, *_: object) -> None:
        """Print no traceback for a page that is closed while it loads."""


def _listen(port: int | None) -> _Server:
    try:
        # The Browser keeps its history and favourites by port.
        return _Server((HOST, USUAL_PORT if port is None else port), _Handler)
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise UsageError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from None


@contextmanager
def served(connection: Connection, queries: Mapping[str, str], port: int | None) -> Iterator[str]:
    """The page's address, for as long as the block lasts. Nothing that is served is secret."""
    # Not among the server's jars, which would load it.
    folder = java.fetch_jars([JAR], files.cache() / "neo4j-browser", "Neo4j Browser")
    with zipfile.ZipFile(folder / JAR.name) as jar, _listen(port) as server:
        server.jar, server.bolt_uri, server.guide = jar, connection.uri, _guide(queries)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            guide = f"http://{_GUIDE_HOST}:{server.server_port}/queries"
            bolt = connection.uri.replace("://", f"://{connection.username}@")
            query = urlencode({"dbms": bolt, "cmd": "play", "arg": guide}, safe=":/@")
            yield f"http://{HOST}:{server.server_port}/?{query}"
        finally:
            server.shutdown()
