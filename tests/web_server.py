"""A local web server that can misbehave."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        web = self.server
        wanted = self.headers.get("Range")
        web.ranges.append(wanted)
        if self.path not in web.files:
            self.send_error(404)
            return
        content = web.files[self.path]
        tag = f'"{hash(content)}"'
        resumes = wanted and web.resumes and self.headers.get("If-Range", tag) == tag
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if resumes else 0
        if resumes and start >= len(content):
            self.send_error(416)
            return
        self.send_response(206 if resumes else 200)
        if resumes:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        if self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", tag)
        self.end_headers()
        self.wfile.write(content[start : web.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    """Serves `files`, notes each request's Range header in `ranges`, and sends no byte past `cut_at`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as web:
        web.files, web.ranges, web.cut_at, web.resumes = {}, [], None, True
        web.url = f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web
        web.shutdown()
