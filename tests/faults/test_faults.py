"""Real commands and a real server, killed, starved and refused."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from handmade import BOAT, GATES, write_facts, write_stories

import coherence
from coherence import server
from coherence.run import knowledge

DOCUMENTS = 800
# Each stored document, and whether all its parts are there.
STORED = """
MATCH (d:Document)
RETURN d.id AS id, COUNT { (d)-[:HAS_SENTENCE]->() } = d.sentences AND COUNT { (d)-[:SCORED]->() } = 1
   AND COUNT { (d)-[:HAS_SENTENCE]->()-[:SHARES_ENTITY]->() } = d.entity_edges AS whole
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def start():
    started = []

    def command(*arguments, **options):
        line = [sys.executable, "-m", "coherence", *map(str, arguments)]
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        started.append(subprocess.Popen(line, **pipes | options))
        return started[-1]

    yield command
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    return write_stories(tmp_path_factory.mktemp("faults") / "stories.jsonl", DOCUMENTS, size=3)


@pytest.fixture(scope="module")
def many_facts(tmp_path_factory):
    rows = ((f"Thing {i}", "is in", f"Place {i % 500}") for i in range(30_000))
    return write_facts(
        tmp_path_factory.mktemp("faults") / "many.tsv", ("Bill Gates", "founded", "Microsoft"), *rows
    )


def scoring(start, stories):
    return start(
        "score", stories, "--method", "entity-graph", "--no-knowledge", "--jobs", 1, "--format", "jsonl"
    )


def check_nothing_is_lost_and_finish(printed, stories):
    stored = {row["id"]: row["whole"] for row in coherence.query(STORED)}
    assert {json.loads(line)["id"] for line in printed.splitlines() if line.endswith("}")} <= stored.keys()
    assert stored and all(stored.values())
    assert len(coherence.score(stories, method="entity-graph", knowledge=False)) == DOCUMENTS
    assert [row["whole"] for row in coherence.query(STORED)] == [True] * DOCUMENTS


def wait_for_part_of_the_load(process):
    while not coherence.query("MATCH ()-[f:FACT {source: 'many'}]->() RETURN 1 LIMIT 1"):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def check_the_load_is_unseen_and_finish(many_facts):
    assert "many" not in [source.source for source in coherence.kb_list()]
    assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 0
    assert coherence.ingest_kb(many_facts)[0].new == 30_001
    assert coherence.query("MATCH ()-[f:FACT {source: 'many'}]->() RETURN count(*) AS n") == [{"n": 30_001}]
    assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 1


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 1)])
def test_a_killed_or_interrupted_score(database, start, stories, name, status):
    process = scoring(start, stories)
    first = process.stdout.readline()
    os.killpg(process.pid, getattr(signal, name))
    printed, errors = process.stdout.read(), process.stderr.read()
    assert process.wait() == status and "Traceback" not in errors
    check_nothing_is_lost_and_finish(first + printed, stories)


def test_a_killed_load(database, start, many_facts):
    process = start("ingest-kb", many_facts)
    wait_for_part_of_the_load(process)
    process.kill()
    process.wait()
    check_the_load_is_unseen_and_finish(many_facts)


class TestAKilledServer:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def home(cls, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("COHERENCE_HOME", str(folder := tmp_path_factory.mktemp("killed")))
            patch.setattr(knowledge, "STARTER", write_facts(folder / "s.tsv", ("bees", "make", "honey")))
            coherence.db_start()
            yield folder
            server.stop()

    def kill(self, home, process):
        (java,) = (
            p for p in psutil.process_iter(["cmdline"]) if f"--home-dir={home}" in (p.info["cmdline"] or ())
        )
        assert server.connection().password not in " ".join(
            java.cmdline() + psutil.Process(process.pid).cmdline()
        )
        java.kill()
        printed, errors = process.stdout.read(), process.stderr.read()
        assert process.wait() == 1 and "again" in errors and "Traceback" not in errors
        return printed

    def test_during_score(self, home, start, stories):
        process = scoring(start, stories)
        first = process.stdout.readline()
        check_nothing_is_lost_and_finish(first + self.kill(home, process), stories)

    def test_during_a_load(self, home, start, many_facts):
        process = start("ingest-kb", many_facts)
        wait_for_part_of_the_load(process)
        self.kill(home, process)
        check_the_load_is_unseen_and_finish(many_facts)


def test_two_writers_at_once(database, start, stories, tmp_path):
    facts = write_facts(tmp_path / "f.tsv", *((f"a{i}", "b", f"c{i % 9}") for i in range(3000)))
    processes = [
        scoring(start, stories),
        scoring(start, stories),
        start("ingest-kb", facts),
        start("ingest-kb", facts),
    ]
    with ThreadPoolExecutor() as pool:
        ended = list(pool.map(subprocess.Popen.communicate, processes))
    assert [process.returncode for process in processes] == [0] * 4, ended
    assert [row["whole"] for row in coherence.query(STORED)] == [True] * DOCUMENTS
    assert coherence.query("MATCH ()-[f:FACT]->() RETURN count(*) AS n") == [{"n": 3000}]


def test_a_closed_pipe_ends_quietly(start, stories):
    process = start(
        "score", stories, "--method", "entity-graph", "--no-knowledge", "--no-store", "--format", "jsonl"
    )
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_disk_under_the_output(run):
    result = run(
        "score",
        "-",
        "--method",
        "entity-graph",
        "--no-knowledge",
        "--no-store",
        "-o",
        "/dev/full",
        input=BOAT,
    )
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: Cannot write /dev/full: No space left on device. Free some space or choose another place.\n",
    )


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_under_the_database(small_disk, stories, run, monkeypatch, tmp_path):
    monkeypatch.setenv("COHERENCE_HOME", str(small_disk / "home"))
    monkeypatch.setattr(knowledge, "STARTER", write_facts(tmp_path / "s.tsv", ("bees", "make", "honey")))
    try:
        coherence.db_start()
        (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 2_000_000))
        result = run(
            "score", stories, "--method", "entity-graph", "--no-knowledge", "--jobs", 1, "--format", "jsonl"
        )
        assert result.exit_code == 1 and "disk" in result.stderr and result.stdout
        filler.unlink()
        coherence.db_stop()
        check_nothing_is_lost_and_finish(result.stdout, stories)
    finally:
        server.stop()


def test_a_wrong_password_is_named_but_not_shown(database, run, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2-secret")
    result = run("kb", "list")
    assert result.exit_code == 1 and "NEO4J_PASSWORD" in result.stderr and "hunter2" not in result.output


@pytest.mark.parametrize("listening", [False, True])
def test_a_server_that_is_down_or_silent_is_not_waited_for(run, monkeypatch, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        monkeypatch.setenv("NEO4J_URI", uri := f"bolt://127.0.0.1:{port.getsockname()[1]}")
        results = []
        asking = threading.Thread(target=lambda: results.append(run("kb", "list")), daemon=True)
        asking.start()
        # The driver's own retries would take 30 s, and its wait for a handshake 60 s.
        asking.join(20)
    assert results[0].exit_code == 1 and f"No connection to Neo4j at {uri}" in results[0].stderr


def test_another_applications_nodes_are_left_alone(database, tmp_path):
    database.execute(
        "CREATE (:Corpus {name: 'texts'})-[:HAS_DOCUMENT]->(d:Document {id: '1', corpus: 'texts'})-[:HAS_SENTENCE]->(:Sentence),"
        "(:Entity {name: 'Bill Gates'})-[:FACT {source: 'f'}]->(:Entity {name: 'Bill Gates'}), (:Entity {name: 'x'})",
        "MATCH (n) SET n.theirs = true",
    )
    theirs = "MATCH (n {theirs: true}) RETURN n, [(n)-[r]-() | r] AS relationships ORDER BY elementId(n)"
    before = coherence.query(theirs)
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft")))
    for text in GATES, BOAT:
        coherence.score(texts=text, method="reachability")
    coherence.kb_drop("f")
    coherence.corpus_drop("texts")
    assert coherence.query(theirs) == before and len(before) == 6


def test_a_newer_store_or_export_is_refused(database, run, tmp_path):
    database.execute("CREATE (:CoherenceStore {format: 2})")
    newer = np.frombuffer(b'{"format": 2}', np.uint8)
    np.savez(tmp_path / "g.npz", coherence=newer, records=newer)
    for arguments in (
        ("kb", "list"),
        ("corpus", "drop", "x"),
        ("score", tmp_path / "g.npz", "--method", "grid"),
    ):
        result = run(*arguments)
        assert result.exit_code == 1 and "format 2" in result.stderr and "Upgrade" in result.stderr
