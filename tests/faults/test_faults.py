"""Real commands, killed and refused. What befalls the managed server is in tests/db/."""

import os
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from faults.aftermath import (
    DOCUMENTS,
    STORED,
    blocked,
    check_nothing_is_lost_and_finish,
    check_the_load_is_unseen_and_finish,
    posix,
    scoring,
    wait_for_part_of_the_load,
)
from handmade import BOAT, GATES, write_facts

import coherence
from coherence.db import schema
from coherence.db.database import Transaction


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 1)])
@pytest.mark.slow
def test_a_killed_or_interrupted_score(database, start, stories, name, status):
    process = scoring(start, stories)
    first = process.stdout.readline()
    os.killpg(process.pid, getattr(signal, name))
    printed, errors = process.stdout.read(), process.stderr.read()
    assert process.wait() == status and "Traceback" not in errors
    check_nothing_is_lost_and_finish(first + printed, stories)


@posix
@pytest.mark.slow
def test_a_load_that_is_interrupted_and_then_killed(database, start, many_facts):
    for source, sent, status in ("first", signal.SIGINT, 1), ("many", signal.SIGKILL, -9):
        process = start("ingest-kb", many_facts, "--source", source)
        wait_for_part_of_the_load(process, source)
        os.killpg(process.pid, sent)
        assert "Traceback" not in process.stderr.read() and process.wait() == status
    check_the_load_is_unseen_and_finish(many_facts)


@posix
@pytest.mark.slow
def test_ctrl_c_neither_waits_for_a_statement_nor_lets_it_commit(database, start):
    schema.set_up(database, starter=False)
    with database.session(write=True) as session:
        session.begin_transaction().run("MATCH (n:CoherenceStore) SET n.held = true").consume()
        process = start("query", "--write", "MATCH (n:CoherenceStore) SET n.late = true")
        while not blocked():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 1 and "Traceback" not in process.stderr.read()
        while blocked():
            time.sleep(0.1)
    assert coherence.query("MATCH (n:CoherenceStore) RETURN n.late AS late") == [{"late": None}]


def test_the_loser_of_a_deadlock_tries_again(database):
    schema.set_up(database, starter=False)
    attempts = []
    with database.session(write=True) as session, ThreadPoolExecutor() as pool:
        # Neo4j ends the transaction that holds fewer locks.
        theirs = session.begin_transaction()
        theirs.run("UNWIND range(1, 99) AS i CREATE ()-[:TIE]->()").consume()
        Transaction(theirs).lock("a")

        def finish_theirs():
            Transaction(theirs).lock("b")
            theirs.commit()

        def ours(transaction):
            transaction.lock("b")
            attempts.append(None if attempts else pool.submit(finish_theirs))
            transaction.lock("a")

        database.atomically(ours)
        attempts[0].result()
    assert len(attempts) == 2 and coherence.query("MATCH (n:CoherenceLock) RETURN n") == []


@posix
def test_a_read_whose_connection_is_cut_is_tried_again(database):
    schema.set_up(database, starter=False)
    before = schema.state(database)
    port = int(database.connection.uri.rpartition(":")[2])
    ours = [each.fd for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port]
    for descriptor in ours:
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection:
            connection.shutdown(socket.SHUT_RDWR)
    assert ours and schema.state(database) == before


@pytest.mark.slow
def test_two_writers_at_once(database, start, stories, tmp_path):
    facts = write_facts(tmp_path / "f.tsv", *((f"a{i}", "b", f"c{i % 9}") for i in range(500)))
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
    assert coherence.query("MATCH ()-[f:FACT]->() RETURN count(*) AS n") == [{"n": 500}]


@pytest.mark.slow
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


def test_a_wrong_password_is_named_but_not_shown(database, run, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2-secret")
    result = run("kb", "list")
    assert result.exit_code == 1 and "NEO4J_PASSWORD" in result.stderr and "hunter2" not in result.output


@pytest.mark.parametrize("listening", [False, True])
@pytest.mark.slow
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
    database.execute("CREATE (:CoherenceStore {format: 99})")
    newer = np.frombuffer(b'{"format": 99}', np.uint8)
    np.savez(tmp_path / "g.npz", coherence=newer, records=newer)
    for arguments in (
        ("kb", "list"),
        ("corpus", "drop", "x"),
        ("score", tmp_path / "g.npz", "--method", "grid"),
    ):
        result = run(*arguments)
        assert result.exit_code == 1 and "format 99" in result.stderr and "Upgrade" in result.stderr
