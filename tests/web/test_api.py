"""The HTTP API, over real sockets."""

import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import requests
from browsers import soon
from handmade import BOAT, GATES, rows_of, story, write_facts, write_jsonl

import coherence
from coherence.web import app, guard

RECORDS = [
    {"id": "boat", "text": BOAT},
    {
        "id": 7,
        "text": "Ana bought a café ☕. Taxes rose in Peru.\n\nShe painted the café. She painted the café.",
    },
    {"sentences": story(0, 4)},
    {"id": "one", "text": "Too short."},
]
NONE = {"documents": []}


def rows(address, command, documents, **fields):
    reply = requests.post(f"{address}/v1/{command}", json={"documents": documents, **fields})
    assert reply.status_code == 200, reply.text
    return reply.json()["rows"]


def alike(found):
    """Rows to compare with. A score's last digits depend on its batch."""
    near = partial(pytest.approx, rel=0, abs=1e-5)
    return [{name: near(v) if isinstance(v, float) else v for name, v in row.items()} for row in found]


def begun(address, length):
    """A request whose body has yet to be sent."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request("POST", "/v1/score", headers={"Content-Length": length})
    return closing(connection)


@pytest.mark.parametrize(("command", "flags"), [("score", ["--no-store"]), ("explain", [])])
@pytest.mark.slow
def test_the_rows_are_the_commands_whatever_shares_their_batch(model_service, run, tmp_path, command, flags):
    corpus = write_jsonl(tmp_path / "c.jsonl", RECORDS)
    printed = rows_of(run(command, corpus, "--no-knowledge", "--format", "jsonl", *flags))
    # A request is in no file.
    printed = [row | {"path": None} if "path" in row else row for row in printed]
    requests_ = [RECORDS, [{"id": "boat", "sentences": story(1, 3)}]] * 3
    with ThreadPoolExecutor(len(requests_)) as clients:
        replies = list(clients.map(lambda documents: rows(model_service, command, documents), requests_))
    assert replies[::2] == [alike(printed)] * 3 and list(replies[0][0]) == list(printed[0])
    assert replies[3::2] == [alike(replies[1])] * 2 and replies[1] != replies[0]


def test_systems_and_drafts_are_compared_as_by_the_command(service, run, tmp_path):
    flags = "--method", "entity-graph", "--no-knowledge", "--format", "jsonl"
    records = [
        {"id": f"{name}{i}", "input": i, "system": name, "sentences": sorted(story(i), key=key)}
        for i in range(4)
        for name, key in (("old", str), ("new", bool))
    ]
    systems = run(
        "compare", write_jsonl(tmp_path / "c.jsonl", records), "--by", "system", "--pair-by", "input", *flags
    )
    drafts = [
        {"id": str(tmp_path / name), "text": text} for name, text in (("a.txt", GATES), ("b.txt", BOAT))
    ]
    for draft in drafts:
        (tmp_path / draft["id"]).write_text(draft["text"])
    [revision] = rows_of(run("compare", *(draft["id"] for draft in drafts), *flags))
    # A record has no lines.
    revision["sentences"] = [row | {"before_line": None, "after_line": None} for row in revision["sentences"]]
    assert rows(service, "compare", records, by="system", pair_by="input") == rows_of(systems)
    assert rows(service, "compare", drafts) == [revision]


@pytest.mark.parametrize("command", ["score", "explain"])
@pytest.mark.parametrize("bad", [None, 3, [], {"id": "x"}, {"text": {"a": 1}}, {"id": "boat", "text": GATES}])
def test_a_bad_record_gets_an_error_row_and_spares_the_rest(service, command, bad):
    *good, failed = rows(service, command, [RECORDS[0], bad])
    assert good == rows(service, command, RECORDS[:1])
    assert failed["status"] == "error" and failed["reason"]
    assert [row["status"] for row in rows(service, command, [{"id": "x"}, 3])] == ["error"] * 2


@pytest.mark.parametrize(
    ("command", "body", "cause"),
    [
        ("score", '{"documents": [', "not valid JSON"),
        ("score", '{"text": "a"}', "documents: Field required"),
        ("explain", '{"documents": [], "model": "x"}', "model: Extra inputs"),
        ("compare", '{"documents": ["a"]}', "two drafts"),
        ("compare", '{"documents": ["a", "b"], "by": "system"}', "system"),
    ],
)
def test_a_misshapen_request_is_told_why(service, command, body, cause):
    reply = requests.post(f"{service}/v1/{command}", body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_no_file_or_address_that_a_request_names_is_read(service, tmp_path, web):
    (file := tmp_path / "private.txt").write_text(BOAT)
    names = [str(file), file.as_uri(), f"{web.url}/a.txt"]
    records = [*names, *({"id": name, "text": name, "path": name} for name in names), {"path": str(file)}]
    assert [row.get("text") for row in rows(service, "explain", records)] == [*names, *names, None]
    opened = requests.post(f"{service}/page/open", b"Mine.", params={"name": str(file)})
    assert opened.json()["text"] == "Mine." and web.ranges == []


@pytest.mark.slow
def test_nothing_is_stored_unless_asked_and_new_facts_are_used(start_service, database, tmp_path):
    with start_service(knowledge=True) as address:
        assert rows(address, "score", [GATES])[0]["knowledge_edges"] == 0
        coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Gates", "founded", "Microsoft")))
        assert rows(address, "explain", [GATES])[1]["facts"][0]["predicate"] == "founded"
        rows(address, "compare", [GATES, BOAT])
        assert requests.post(f"{address}/page/check", json={"text": BOAT}).ok
        assert coherence.query("MATCH (n) WHERE n:Document OR n:Sentence RETURN n") == []
        rows(address, "score", [GATES], store=True, corpus="mine")
    assert coherence.corpus_list() == [coherence.Corpus(corpus="mine", documents=1, sentences=2)]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "a.example", "Origin": "http://a.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(service, headers, status):
    replies = (
        requests.get(service, headers=headers),
        requests.post(f"{service}/v1/score", json=NONE, headers=headers),
    )
    assert [reply.status_code for reply in replies] == [status] * 2


def test_a_token_is_needed_for_every_post_and_lets_any_host_in(start_service, monkeypatch):
    monkeypatch.setenv("COHERENCE_TOKEN", "s3cret")
    with start_service() as address:
        for path in "v1/score", "v1/explain", "v1/compare", "page/check", "page/open":
            for given in None, "Bearer s3cre", "Basic s3cret", "Bearer é":
                assert requests.post(f"{address}/{path}", headers={"Authorization": given}).status_code == 401
        headers = {"Authorization": "Bearer s3cret", "Host": "serve:8000"}
        assert requests.post(f"{address}/v1/score", json=NONE, headers=headers).json() == {"rows": []}
        assert requests.get(f"{address}/healthz").json() == {"status": "ok"}


def test_too_large_a_request_gets_413(service):
    with begun(service, guard.MAX_BYTES + 1) as connection:
        assert connection.getresponse().status == 413
    undeclared = iter([b" " * (guard.MAX_BYTES + 1)])
    assert requests.post(f"{service}/v1/score", undeclared).status_code == 413
    many = {"documents": [""] * (app.MAX_DOCUMENTS + 1)}
    assert requests.post(f"{service}/v1/score", json=many).status_code == 413


def test_too_many_requests_get_429_until_some_leave(service):
    def asked():
        reply = requests.post(f"{service}/v1/score", json=NONE)
        return reply.status_code, reply.headers.get("Retry-After")

    with ExitStack() as waiting:
        for _ in range(guard.MAX_REQUESTS):
            waiting.enter_context(begun(service, 10))
        soon(asked, (429, "2"))
        assert requests.get(f"{service}/healthz").ok
    soon(asked, (200, None))


def test_a_database_that_does_not_answer_gets_503(start_service, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NEO4J_URI", f"bolt://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("NEO4J_PASSWORD", "unused")
        with start_service() as address:
            reply = requests.post(f"{address}/v1/score", json={"documents": [BOAT], "store": True})
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
            assert rows(address, "score", [BOAT])[0]["status"] == "ok"


def test_the_description_needs_no_other_site(service):
    paths = requests.get(f"{service}/openapi.json").json()["paths"]
    assert list(paths) == ["/v1/score", "/v1/explain", "/v1/compare", "/healthz"]
    page = requests.get(f"{service}/docs").text
    assert "swagger-ui" in page and "//" not in page


def test_an_open_address_without_a_token_and_a_taken_port_are_refused(run, service, monkeypatch):
    monkeypatch.delenv("COHERENCE_TOKEN", raising=False)
    result = run("serve", "--host", "0.0.0.0")
    assert result.exit_code == 2 and "Set COHERENCE_TOKEN" in result.stderr
    result = run("serve", "--port", urlsplit(service).port)
    assert result.exit_code == 1 and "is in use" in result.stderr


@pytest.mark.slow
def test_the_command_serves_until_it_is_terminated():
    flags = ["serve", "--port", "0", "--method", "entity-graph", "--no-knowledge"]
    with subprocess.Popen(
        [sys.executable, "-m", "coherence", *flags], stderr=subprocess.PIPE, text=True
    ) as command:
        try:
            address = next(
                word for line in command.stderr for word in line.split() if word.startswith("http:")
            )
            assert rows(address, "score", [BOAT])[0]["sentences"] == 3
        finally:
            command.send_signal(signal.SIGTERM)
        assert (command.stderr.read(), command.wait()) == ("Stopped.\n", 0)
