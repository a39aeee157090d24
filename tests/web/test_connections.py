"""Clients that leave, that stall, or that stay for a long time."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from browsers import soon
from handmade import BOAT, story

# Minutes of work for the model.
LONG = " ".join(story(0, 6_000))
HALF = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: "


def connected(address):
    return closing(HTTPConnection(urlsplit(address).netloc, timeout=30))


def post(connection, path, body):
    data = body if isinstance(body, bytes) else json.dumps(body)
    connection.request("POST", path, data, {"Content-Type": "application/json"})


def work_for(process, seconds):
    """Wait until it has used so much more CPU time."""
    end = process.cpu_times().user + seconds
    soon(lambda: process.cpu_times().user > end, True, 120)


def long_pdf():
    page = (
        b"BT /F 9 Tf 12 TL 50 750 Td " + b"(Ana bought a boat, and she sailed it to Lisbon.) ' " * 50 + b"ET"
    )
    font = b"<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    objects = [
        b"<</Type /Catalog /Pages 2 0 R>>",
        b"<</Type /Pages /Kids [%b]>>" % b" ".join(b"%d 0 R" % (4 + i) for i in range(4_000)),
        b"<</Length %d>>\nstream\n%b\nendstream" % (len(page), page),
        *[b"<</Type /Page /MediaBox [0 0 600 800] /Contents 3 0 R /Resources %b>>" % font] * 4_000,
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%%PDF-1.4\n%btrailer\n<</Root 1 0 R>>\n%%%%EOF" % body


@pytest.mark.parametrize(
    ("path", "body", "seconds"),
    [
        pytest.param("/v1/score", {"documents": [LONG]}, 5, id="in the model"),
        pytest.param("/v1/explain", {"documents": [LONG]}, 1, id="explain"),
        pytest.param("/v1/compare", {"documents": [LONG, LONG]}, 1, id="compare"),
        pytest.param("/page/check", {"text": LONG}, 1, id="check"),
        pytest.param("/page/open?name=a.pdf", long_pdf(), 1, id="open"),
    ],
)
@pytest.mark.slow
def test_the_work_of_clients_that_leave_stops(model_service, path, body, seconds):
    def is_idle():
        return psutil.Process().cpu_percent(0.3) < 5

    def scored():
        return requests.post(f"{model_service}/v1/score", json={"documents": [BOAT]}, timeout=30).json()

    before = scored()
    with ExitStack() as clients:
        for _ in range(2):
            post(clients.enter_context(connected(model_service)), path, body)
        work_for(psutil.Process(), seconds)
    soon(is_idle, True)
    assert scored() == before


@pytest.mark.slow
def test_a_long_document_does_not_keep_the_service_from_answering_or_stopping():
    flags = ["serve", "--port", "0", "--no-knowledge"]
    with psutil.Popen(
        [sys.executable, "-m", "coherence", *flags], stderr=subprocess.PIPE, text=True
    ) as command:
        address = next(word for line in command.stderr for word in line.split() if word.startswith("http:"))
        with connected(address) as client:
            try:
                post(client, "/v1/score", {"documents": [LONG]})
                for _ in range(3):
                    work_for(command, 1)
                    assert requests.get(f"{address}/healthz", timeout=30).ok
            finally:
                command.send_signal(signal.SIGTERM)
            assert (client.getresponse().status, command.wait(30)) == (503, 0)


@pytest.fixture
def impatient(service, monkeypatch):
    monkeypatch.setattr("coherence.web.guard.HEADER_SECONDS", 0.25)
    with connected(service) as client:
        client.connect()
        yield client


def is_closed(connection, trickle=b""):
    connection.settimeout(0.1)
    with suppress(TimeoutError):
        try:
            connection.sendall(trickle)
            return connection.recv(1) == b""
        except ConnectionError:
            return True
    return False


@pytest.mark.parametrize(
    ("is_second", "sent", "trickle"),
    [
        (False, b"", b""),
        (False, b"GET /hea", b""),
        (False, HALF, b""),
        (False, HALF, b"x"),
        (True, HALF, b""),
        (True, HALF, b"x"),
    ],
)
def test_headers_that_never_end_time_out(impatient, is_second, sent, trickle):
    if is_second:
        impatient.request("GET", "/healthz")
        impatient.getresponse().read()
    impatient.sock.sendall(sent)
    soon(lambda: is_closed(impatient.sock, trickle), True)


def test_the_body_of_a_refused_request_cannot_trickle_for_ever(impatient):
    impatient.request("POST", "/v1/score", headers={"Content-Length": 10**9})
    assert b"smaller parts" in impatient.getresponse().read()
    soon(lambda: is_closed(impatient.sock, b"x"), True)


def test_a_slow_body_and_a_pause_between_requests_are_no_late_headers(impatient):
    body = b'{"documents": []}'
    for _ in range(2):
        impatient.request(
            "POST", "/v1/score", headers={"Content-Length": len(body), "Content-Type": "application/json"}
        )
        for part in body[:5], body[5:]:
            impatient.send(part)
            time.sleep(0.4)
        assert impatient.getresponse().read() == b'{"rows":[]}'
