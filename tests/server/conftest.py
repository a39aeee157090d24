"""A home folder of these tests' own, and a local web server that can misbehave."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from coherence import server

SETTINGS = ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE", "COHERENCE_IDLE_MINUTES")


def choose_home(patch, folder):
    for name in SETTINGS:
        patch.delenv(name, raising=False)
    patch.setenv("COHERENCE_HOME", str(folder))


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server").resolve() / "Zoë's home"
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, folder)
        server.stop()


@pytest.fixture
def home(shared_home, monkeypatch):
    """One home for a whole module, because each start takes seconds."""
    choose_home(monkeypatch, shared_home)
    return shared_home


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "home"
    choose_home(monkeypatch, folder)
    return folder


@pytest.fixture
def command():
    """Run Python code as another command, in a process group of its own."""
    started = []

    def run(code):
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", f"import sys\nfrom coherence import server\n{code}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=os.name == "posix",
        )
        started.append(process)
        return process

    yield run
    for process in started:
        with process:
            process.kill()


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
