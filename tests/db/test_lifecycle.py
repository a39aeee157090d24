"""The managed server: its first start, its use, a kill and a full disk."""

import json
import os
import shutil
import socket
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from browsers import soon
from db.watching import eventually, javas, port, query, stores, watchers
from faults.aftermath import (
    check_nothing_is_lost_and_finish,
    check_the_load_is_unseen_and_finish,
    posix,
    scoring,
    wait_for_part_of_the_load,
)
from handmade import GATES, write_facts
from neo4j.exceptions import AuthError, ClientError

import coherence
from coherence import db
from coherence.db import Client, server, versions
from coherence.db.server import Home

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("home")]
PATIENCE = 120


def test_after_a_killed_first_start_two_commands_share_one_server(home, command):
    server.stop()
    shutil.rmtree(home, ignore_errors=True)
    first_use = f"""
import pathlib
from coherence import db
from coherence.db import knowledge
db.STARTER = pathlib.Path({str(db.STARTER)!r})
with knowledge.opened() as database: print(database.connection.uri)
"""
    first = command(first_use)
    eventually(javas)
    first.kill()
    both = [command(first_use) for _ in range(2)]
    # This also shows that nothing in the background keeps the commands' pipes open.
    outputs = [each.communicate(timeout=300) for each in both]
    assert outputs == [(f"{server.status().uri}\n", "")] * 2
    assert len(javas()) == len(stores(home)) == 1
    assert coherence.kb_list() == [coherence.Source(source="starter", facts=1, aliases=0)]


def test_the_facts_are_read_again_only_after_another_tool_has_written(tmp_path, monkeypatch):
    """While the store is new, and has yet to register the labels and keys that scoring writes."""
    monkeypatch.setattr(versions, "SMALL", 0)
    reads, read_table = [], versions.read_table
    coherence.ingest_kb(write_facts(tmp_path / "b.tsv", ("Bill Gates", "founded", "Microsoft")))
    monkeypatch.setattr(versions, "read_table", lambda *given: reads.append(1) or read_table(*given))
    for text in GATES, f"{GATES} He left.":
        coherence.score(texts={"a": text}, method="entity-graph")
    assert coherence.kb_list() and not reads
    query("CREATE (:Note)")
    assert coherence.kb_list() == coherence.kb_list() and len(reads) == 1


def test_it_listens_on_loopback_only_and_reports_to_nobody():
    connection = server.connection()
    [java] = javas()
    listening = [tuple(each.laddr) for each in java.net_connections() if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", port(connection))]
    reporting = "'dbms.usage_report.enabled', 'client.allow_telemetry', 'server.bolt.telemetry.enabled'"
    assert query(f"SHOW SETTINGS {reporting} YIELD value") == ["false"] * 3


@posix
def test_the_password_is_in_one_private_file_only(home):
    password = server.connection().password
    with pytest.raises(AuthError):
        query("RETURN 1", password="neo4j")
    holders = [file for file in home.rglob("*") if file.is_file() and password.encode() in file.read_bytes()]
    assert holders == [server.status().password_file]
    assert holders[0].stat().st_mode & 0o077 == 0
    for process in javas() + watchers():
        assert password not in str([process.cmdline(), process.environ()])


def test_load_csv_reads_only_the_import_folder(home):
    server.connection()
    (home / "import" / "inside.csv").write_text("seen\n")
    (home / "outside.csv").write_text("hidden\n")
    assert query("LOAD CSV FROM 'file:///inside.csv' AS row RETURN row") == [["seen"]]
    for url in ("file:///../outside.csv", (home / "outside.csv").as_uri()):
        with pytest.raises(ClientError):
            query(f"LOAD CSV FROM '{url}' AS row RETURN row")


def test_a_killed_watcher_is_replaced():
    before = server.connection()
    eventually(lambda: len(watchers()) == 1)
    [watcher] = watchers()
    server.java.end(Home().watcher_tag)
    assert server.connection() == before
    assert eventually(watchers) != [watcher]


def test_a_named_query_is_run_from_the_guide_and_no_request_leaves_the_machine(as_new, browser):
    tab = browser("chromium")

    def element(xpath):
        soon(lambda: any(e.is_displayed() for e in tab.driver.find_elements("xpath", xpath)), True, PATIENCE)
        return next(e for e in tab.driver.find_elements("xpath", xpath) if e.is_displayed())

    def shows(text):
        soon(lambda: text in tab.js("return document.body.innerText"), True, PATIENCE)

    coherence.score(texts={"the-dropout": GATES}, method="entity-graph")
    with coherence.db_browser(port=0) as address:
        port = urlsplit(address).port
        assert [c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port] == [
            "127.0.0.1"
        ]
        assert server.connection().password not in address
        tab.open(address)
        element("//*[@data-testid='password']").send_keys(server.connection().password)
        element("//*[@data-testid='connect']").click()
        shows("You are connected as user")
        element("//*[@data-testid='editor-Run']").click()
        for statement, result in (":param", "Successfully set"), ("side by side", '"the-dropout"'):
            tab.js(
                "arguments[0].click()",
                element(f"//pre[contains(@class, 'runnable')][contains(., '{statement}')]"),
            )
            element("//*[@data-testid='editor-Run']").click()
            shows(result)
        requested, troubles = tab.requests(), tab.js("return troubles")
        tab.driver.get("about:blank")
    blocked = {
        urlsplit(line.removeprefix("blocked: ")).hostname for line in troubles if line.startswith("blocked: ")
    }
    local = {"127.0.0.1", "localhost"}
    assert local <= {urlsplit(name).hostname for name in requested} <= local | blocked


def test_a_port_that_is_taken_and_another_server_are_refused(as_new, run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("db", "browser", "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "Choose another with --port" in result.stderr
    monkeypatch.setenv("NEO4J_URI", server.connection().uri)
    result = run("db", "browser")
    assert result.exit_code == 2 and "NEO4J_URI" in result.stderr


def failure(process):
    printed, errors = process.stdout.read(), process.stderr.read()
    assert process.wait() == 1 and "again" in errors and "Traceback" not in errors
    return printed, errors


def test_a_killed_server_whose_pid_and_port_are_then_taken(as_new, home, start, command, stories, many_facts):
    before, record = server.connection(), json.loads((home / "server.json").read_text())
    score = scoring(start, stories)
    first = score.stdout.readline()
    client = Client()
    with client.opened() as database:
        facts = client.facts(database)
    load = start("ingest-kb", many_facts)
    wait_for_part_of_the_load(load)
    (java,) = javas()
    for process in java, psutil.Process(score.pid), psutil.Process(load.pid):
        assert before.password not in " ".join(process.cmdline())
    java.kill()
    printed = first + failure(score)[0]
    failure(load)

    bystander = command("input()")
    with socket.create_server(("127.0.0.1", port(before))):
        with server.locked(Home()):
            (home / "server.json").write_text(json.dumps(record | {"pid": bystander.pid}))
        assert not server.status().running
        with closing(client), client.opened() as database:
            assert database.connection.uri != before.uri and client.facts(database) is facts
    assert bystander.poll() is None
    check_nothing_is_lost_and_finish(printed, stories)
    check_the_load_is_unseen_and_finish(many_facts)


def test_a_full_disk(as_new, disk, start, stories, caplog):
    if not os.path.ismount(disk):
        pytest.skip("needs the right to mount a small disk")
    score = scoring(start, stories)
    first = score.stdout.readline()
    filler = disk / "filler"
    try:
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 20)):
                pass
        # A little room, so that the log is torn in the middle of a transaction.
        os.truncate(filler, filler.stat().st_size - 50_000)
        printed, errors = failure(score)
        assert not coherence.db_stop().running
    finally:
        filler.unlink()
    assert "disk" in errors and "is full" in caplog.text
    check_nothing_is_lost_and_finish(first + printed, stories)
