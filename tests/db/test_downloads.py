import gzip
import hashlib
import os
import random
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from http.server import ThreadingHTTPServer

import pytest
from faults.aftermath import posix
from huggingface_hub import constants
from web_server import Files

from coherence.db.server import java
from coherence.download import fetch
from coherence.errors import DownloadError, UsageError
from coherence.models.pretrained import MINILM
from coherence.nlp.spacy_model import model_path
from coherence.runtime import files

CONTENT = random.Random(0).randbytes(400_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()
CUT = 131_072
BASE = replace(MINILM, name="a/b", revision="c", checksums={"data.bin": SHA256})
ON_HUB = "/a/b/resolve/c/data.bin"


class Scripted(Files):
    """Gives the server's `answers`, each a status and headers, before any file. Notes each token in `tokens`."""

    def do_GET(self):
        self.server.tokens.append(self.headers.get("Authorization"))
        if not self.server.answers:
            return super().do_GET()
        status, headers = self.server.answers.pop(0)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()


@pytest.fixture(autouse=True)
def _nothing_of_the_users(web, tmp_path, monkeypatch):
    web.RequestHandlerClass, web.answers, web.tokens = Scripted, [], []
    # The library has read HF_HOME by now.
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.delenv("HF_TOKEN", raising=False)


@pytest.fixture
def url(web):
    web.files["/data.bin"] = CONTENT
    return f"{web.url}/data.bin"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "new folder" / "data.bin"


def failure(url, target, sha256=SHA256):
    with pytest.raises(DownloadError) as caught:
        fetch(url, target, sha256=sha256, label="the data")
    assert not target.exists()
    assert str(target) in str(caught.value)
    return str(caught.value)


def zero(file, start):
    """Damage that keeps the file's size and times."""
    status = file.stat()
    with file.open("r+b") as stream:
        stream.seek(start)
        stream.write(bytes(4096)[: status.st_size - start])
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_file_is_fetched_once(web, url, target):
    for _ in range(2):
        assert fetch(url, target, sha256=SHA256, label="the data").read_bytes() == CONTENT
    assert web.ranges == [None]


@pytest.mark.parametrize("sha256", [SHA256, None])
@pytest.mark.parametrize("resumes", [True, False])
def test_a_cut_download_is_finished_by_the_next_run(web, url, target, sha256, resumes):
    web.cut_at, web.resumes = CUT, resumes
    assert "the connection was cut" in failure(url, target, sha256)
    web.cut_at, web.ranges = None, []
    assert fetch(url, target, sha256=sha256, label="the data").read_bytes() == CONTENT
    assert web.ranges == [f"bytes={CUT}-"]


def test_halves_of_two_versions_are_not_joined(web, url, target):
    web.cut_at = CUT
    failure(url, target, None)
    web.cut_at, web.files["/data.bin"] = None, CONTENT[::-1]
    assert fetch(url, target, label="the data").read_bytes() == CONTENT[::-1]


@pytest.mark.parametrize("kept", [b"rubbish", CONTENT + b"more"], ids=["wrong", "too long"])
def test_a_bad_partial_file_is_fetched_afresh(url, target, kept):
    target.parent.mkdir()
    target.with_name("data.bin.part").write_bytes(kept)
    assert fetch(url, target, sha256=SHA256, label="the data").read_bytes() == CONTENT


def test_a_corrupt_download_says_what_to_put_where_and_that_file_is_used(web, url, target):
    web.files["/data.bin"] = CONTENT[::-1]
    assert failure(url, target) == (
        "Could not download the data: what arrived does not have the expected checksum. "
        f"Run the command again, or fetch {url} (SHA-256 {SHA256}) yourself and save it as {target}."
    )
    target.write_bytes(CONTENT)
    assert fetch(url, target, sha256=SHA256, label="the data") == target
    assert len(web.ranges) == 1


def test_a_damaged_cached_file_is_replaced(url, target):
    target.parent.mkdir()
    target.write_bytes(CONTENT[:10])
    assert fetch(url, target, sha256=SHA256, label="the data").read_bytes() == CONTENT


def test_a_gzip_file_stays_compressed(web, target):
    web.files["/data.gz"] = gzip.compress(b"facts")
    assert fetch(f"{web.url}/data.gz", target, label="the data").read_bytes() == web.files["/data.gz"]


def test_a_missing_file_is_reported_without_the_mirrors_password(web, target):
    message = failure(web.url.replace("//", "//ana:s3cret@") + "/gone", target)
    assert "404 Not Found" in message
    assert f"{web.url}/gone" in message
    assert "s3cret" not in message


@pytest.mark.parametrize(
    ("status", "header", "value", "seconds"),
    [
        (429, "Retry-After", "7", 7),
        (503, "Retry-After", formatdate(1e9 + 30, usegmt=True), 30),
        (429, "RateLimit", '"resolvers";r=0;t=55', 55),
        (429, "Retry-After", "soon", 0.2),
    ],
)
def test_a_busy_server_is_given_the_time_that_it_asks_for(
    web, url, target, monkeypatch, status, header, value, seconds
):
    web.answers, waits = [(status, {header: value})], []
    monkeypatch.setattr(time, "time", lambda: 1e9)
    monkeypatch.setattr(time, "sleep", waits.append)
    assert fetch(url, target, sha256=SHA256, label="the data").read_bytes() == CONTENT
    assert waits == [seconds]


def test_a_long_wait_is_reported(web, url, target):
    web.answers = [(429, {"Retry-After": "3600"})]
    assert "429 Too Many Requests, and asks for a wait of 3,600 s" in failure(url, target)
    assert len(web.tokens) == 1


def test_an_unreachable_server(target):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Could not download" in failure(f"http://127.0.0.1:{closed.getsockname()[1]}/x", target)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk(url, target):
    target.parent.mkdir()
    target.with_name("data.bin.part").symlink_to("/dev/full")
    assert "No space left on device" in failure(url, target)


def test_two_processes_share_one_download(web, url, target, command):
    code = f"""
from pathlib import Path
from coherence.download import fetch
print("ready")
input()
print(fetch({url!r}, Path({str(target)!r}), sha256={SHA256!r}, label="the data").stat().st_size)
"""
    both = [command(code), command(code)]
    assert [each.stdout.readline() for each in both] == ["ready\n"] * 2
    for each in both:
        print(file=each.stdin, flush=True)
    assert [each.communicate(timeout=60) for each in both] == [(f"{len(CONTENT)}\n", "")] * 2
    assert web.ranges == [None]


@posix
def test_a_workers_download_shows_on_a_terminal(url, target):
    import pty
    import termios

    code = f"""
from pathlib import Path
from coherence import download
from coherence.runtime import progress
from coherence.scoring.parallel import pool
progress.shown.set(True)
with pool(None, 1) as workers:
    workers.submit(download.fetch, {url!r}, Path({str(target)!r}), label="the data").result()
"""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:  # noqa: PTH123
        subprocess.run([sys.executable, "-c", code], stderr=stderr, check=True)
        os.write(terminal, b".")  # So that the read cannot block.
        assert b"the data:   0%" in shown.read(4096)


@pytest.mark.slow
def test_jars_come_from_a_mirror_and_a_missing_one_is_named(web, tmp_path, monkeypatch):
    source = java.library()
    *others, last = java.pinned_jars()
    web.files = {f"/{jar.path}": (source / jar.name).read_bytes() for jar in others}
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path))
    monkeypatch.setenv("COHERENCE_MAVEN_MIRROR", web.url + "/")
    with pytest.raises(DownloadError, match=f"404 Not Found.*{web.url}/{last.path}"):
        java.library()
    web.files, web.ranges = {f"/{last.path}": (source / last.name).read_bytes()}, []
    assert {jar.name for jar in java.library().glob("*.jar")} == {jar.name for jar in java.pinned_jars()}
    assert len(web.ranges) == 1
    zero(tmp_path / source.name / last.name, 100)
    assert (java.library() / last.name).read_bytes() == web.files[f"/{last.path}"]


def test_the_pinned_jars_are_of_the_stated_version():
    assert f"neo4j-{java.VERSION}.jar" in {jar.name for jar in java.pinned_jars()}


def test_a_model_is_unpacked_from_a_mirror_and_then_needs_no_network(web, tmp_path, monkeypatch, command):
    if not model_path().is_relative_to(files.cache()):
        pytest.skip("the model is installed as a package")
    [archive] = model_path().parent.glob("*_sm-*.conda")
    web.files[f"/noarch/{archive.name}"] = archive.read_bytes()
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path))
    monkeypatch.setenv("COHERENCE_CONDA_MIRROR", web.url)
    folder = model_path()
    assert folder == tmp_path / "spacy" / "en_core_web_sm-3.8.0"
    assert (folder / "parser" / "model").stat().st_size > 0
    again = command(
        "from coherence.nlp.spacy_model import model_path\n"
        "print(model_path(), {'spacy', 'requests', 'rattler'} & set(sys.modules))"
    )
    assert again.communicate(timeout=60) == (f"{folder} set()\n", "")
    whole = (folder / "parser" / "model").read_bytes()
    (folder / "parser" / "model").write_bytes(whole[:1000])
    assert (model_path() / "parser" / "model").read_bytes() == whole
    assert len(web.ranges) == 1


def test_an_installed_model_is_preferred_and_not_imported(tmp_path, monkeypatch):
    folder = tmp_path / "en_core_web_md" / "en_core_web_md-3.8.1"
    folder.mkdir(parents=True)
    (folder / "config.cfg").touch()
    (folder.parent / "__init__.py").write_text("raise AssertionError")
    monkeypatch.syspath_prepend(tmp_path)
    assert model_path("en_core_web_md") == folder


def test_an_unknown_model_is_refused():
    with pytest.raises(UsageError, match="'xx_none' is not installed"):
        model_path("xx_none")


@pytest.fixture
def hub(web, tmp_path, monkeypatch):
    """The real encoder's files on the local server, and an empty cache."""
    for name in MINILM.checksums:
        web.files[f"/{MINILM.name}/resolve/{MINILM.revision}/{name}"] = MINILM.file(name).read_bytes()
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    return web


@pytest.mark.slow
def test_an_encoder_is_resumed_and_fetched_again_when_damaged(hub):
    hub.cut_at = CUT
    with pytest.raises(DownloadError, match=r"model\.safetensors of .*the connection was cut"):
        MINILM.file("model.safetensors")
    hub.cut_at, hub.ranges = None, []
    path = MINILM.file("model.safetensors")
    assert hub.ranges == [f"bytes={CUT}-"]
    whole = path.read_bytes()
    # Windows keeps no time of change, so there only the end is watched.
    for start in [len(whole) - 4096] + [len(whole) // 2] * (sys.platform != "win32"):
        MINILM.file("model.safetensors")
        zero(path, start)
        assert MINILM.file("model.safetensors").read_bytes() == whole


def test_a_cut_tokenizer_is_fetched_again_or_named(hub):
    pieces, path = MINILM.tokenizer()("A boat."), MINILM.file("tokenizer.json")
    os.truncate(path, 1000)
    assert MINILM.tokenizer()("A boat.") == pieces
    os.truncate(path, 1000)
    hub.files.clear()
    with pytest.raises(
        DownloadError, match=r"tokenizer\.json\. The file that is there now has another checksum"
    ):
        MINILM.tokenizer()


@pytest.fixture
def small_hub(web, tmp_path, monkeypatch):
    web.files[ON_HUB] = CONTENT
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path / "ours"))
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    monkeypatch.setenv("HF_TOKEN", "hf_s3cret")
    return web


def test_the_token_goes_to_the_hub_alone(small_hub, url, target):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as other:
        vars(other).update(files={"/blob": CONTENT}, ranges=[], cut_at=None, answers=[], tokens=[])
        threading.Thread(target=other.handle_request, daemon=True).start()
        small_hub.answers = [(302, {"Location": f"http://127.0.0.1:{other.server_port}/blob"})]
        assert BASE.file("data.bin").read_bytes() == CONTENT
    fetch(url, target, label="the data")
    assert (small_hub.tokens, other.tokens) == (["Bearer hf_s3cret", None], [None])


def test_a_bad_token_is_never_shown_and_costs_no_public_file(small_hub, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    small_hub.answers = [(401, {})] * 3
    with pytest.raises(DownloadError, match=r"401 Unauthorized.*HF_TOKEN") as caught:
        BASE.file("data.bin")
    BASE.file("data.bin").unlink()
    assert small_hub.tokens == ["Bearer hf_s3cret", None] * 2
    monkeypatch.setenv("HF_TOKEN", "“hf_s3cret”")
    assert BASE.file("data.bin").read_bytes() == CONTENT
    assert "s3cret" not in f"{caught.value}{caplog.text}"


@pytest.mark.parametrize(
    ("revision", "content", "requests"),
    [("c", CONTENT, 0), ("later", CONTENT, 0), ("c", b"other", 1)],
    ids=["pinned", "main", "wrong"],
)
def test_the_hugging_face_cache_is_used_and_checked(
    small_hub, tmp_path, monkeypatch, revision, content, requests
):
    theirs = tmp_path / "hub" / "models--a--b"
    for name, held in {f"snapshots/{revision}/data.bin": content, "refs/main": revision.encode()}.items():
        (theirs / name).parent.mkdir(parents=True)
        (theirs / name).write_bytes(held)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", not requests)
    assert BASE.file("data.bin") == tmp_path / "ours" / "a--b" / "data.bin"
    shutil.rmtree(theirs)
    assert (BASE.file("data.bin").read_bytes(), len(small_hub.ranges)) == (CONTENT, requests)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_encoder_comes_from_a_mirror_whose_certificate_is_named(web, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    web.socket = context.wrap_socket(web.socket, server_side=True)
    web.files[ON_HUB] = CONTENT
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", web.url.replace("http:", "https:"))
    with pytest.raises(DownloadError, match="REQUESTS_CA_BUNDLE"):
        BASE.file("data.bin")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert BASE.file("data.bin").read_bytes() == CONTENT


def test_a_secure_download_goes_to_the_proxy(web, target, monkeypatch):
    asked = []

    def refuse(handler):
        asked.append(handler.path)
        handler.send_error(403)

    monkeypatch.setattr(web.RequestHandlerClass, "do_CONNECT", refuse, raising=False)
    for name in ("no_proxy", "NO_PROXY", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", web.url)
    failure(web.url.replace("http:", "https:"), target)
    assert set(asked) == {f"127.0.0.1:{web.server_port}"}
