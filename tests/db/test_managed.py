"""The managed server, in use and under faults. In this order, the tests share their starts."""

import json
import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from browsers import soon
from db.conftest import choose_home
from db.watching import eventually, javas, port, stores, watchers
from faults.aftermath import (
    check_nothing_is_lost_and_finish,
    check_the_load_is_unseen_and_finish,
    posix,
    scoring,
    wait_for_part_of_the_load,
)
from handmade import GATES, rows_of
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, ClientError, DriverError, Neo4jError

import coherence
from coherence import db
from coherence.db import Client, server
from coherence.db.server import Home
from coherence.errors import DatabaseError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("home")]
PATIENCE = 120
GUEST = "guest", "a guest word"


def run_as(auth, uri, cypher):
    with GraphDatabase.driver(uri, auth=auth) as driver, driver.session() as session:
        return session.run(cypher).value()


def query(cypher, password=None):
    connection = server.connection()
    return run_as((connection.username, password or connection.password), connection.uri, cypher)


@pytest.fixture(scope="module", autouse=True)
def _no_imported_store(shared_home):
    """The importer preallocates the transaction log, which a full disk then does not stop."""
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, shared_home)
        server.stop()
    shutil.rmtree(shared_home, ignore_errors=True)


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


def test_the_db_commands_and_then_a_failed_and_a_killed_rebuild(home, run, command):
    query("MERGE (:Thing {name: 'kept'})")
    query(f"CREATE OR REPLACE USER guest SET PASSWORD '{GUEST[1]}' CHANGE NOT REQUIRED")
    started, status, stopped = (
        rows_of(run("db", name, "--format", "jsonl"))[0] for name in ("start", "status", "stop")
    )
    assert started == status and (status["running"], stopped["running"]) == (True, False)
    assert status["uri"].startswith("bolt://127.0.0.1:") and javas() == watchers() == []
    assert Path(status["password_file"]).read_text().strip() not in str(status)

    before = stores(home)
    with (
        pytest.raises(DatabaseError, match=r"importer failed.*Not an integer"),
        server.locked(Home()),
        server.rebuild(Home()) as staging,
    ):
        (staging.folder / "n.csv").write_text(":ID,size:int\n1,big\n")
        staging.run_importer(["--nodes=n.csv"])
    assert stores(home) == before

    loader = command("with server.locked(home := server.Home()), server.rebuild(home) as new: new.start()")
    eventually(javas)
    assert stores(home) != before and not server.status().running
    loader.kill()
    eventually(lambda: not javas() and stores(home) == before)


def knock_until(done):
    """Try each port of the home's servers with no credentials. Returns which servers were tried."""
    tried = set()
    while not done():
        for java in javas():
            with suppress(psutil.Error):
                for each in java.net_connections():
                    if each.status == psutil.CONN_LISTEN:
                        for scheme in "bolt", "bolt+ssc":
                            with pytest.raises((DriverError, Neo4jError, OSError)):
                                run_as(None, f"{scheme}://127.0.0.1:{each.laddr.port}", "SHOW USERS")
                        tried.add(java.pid)
        time.sleep(0.1)
    return tried


@posix
def test_a_password_reset_keeps_accounts_and_its_server_outlives_ctrl_c_until_idle(
    home, monkeypatch, command
):
    if not (home / "password").exists() or server.status().running:  # The test before has not run.
        query("MERGE (:Thing {name: 'kept'})")
        query(f"CREATE OR REPLACE USER guest SET PASSWORD '{GUEST[1]}' CHANGE NOT REQUIRED")
    old = (home / "password").read_text().strip()
    (home / "password").unlink()
    monkeypatch.setenv("COHERENCE_IDLE_MINUTES", "0.01")
    starter = command("with server.leased(server.Home()): print(server.status().uri); input()")
    with ThreadPoolExecutor() as pool:
        line = pool.submit(starter.stdout.readline)
        tried = knock_until(line.done)
    uri, running = line.result().strip(), javas()
    assert tried - {running[0].pid}, "The server that resets the password was not tried."
    # Longer than the idle time and two of the watcher's ticks.
    time.sleep(3)
    assert server.status().uri == uri
    things = "MATCH (n:Thing) RETURN n.name"
    assert query(things) == run_as(GUEST, uri, things) == ["kept"]
    with pytest.raises(AuthError):
        query(things, password=old)
    with socket.create_connection(("127.0.0.1", port(server.status()))):
        os.killpg(starter.pid, signal.SIGINT)
        starter.wait(60)
        time.sleep(3)
        assert server.status().running and javas() == running
    eventually(lambda: not javas() and not watchers())
    assert not server.status().running


def test_a_damaged_store_is_reported_and_kept(home):
    if not Home().live_store():
        server.connection()
    server.stop()
    store = Home().live_store()
    (store / "data" / "databases" / "neo4j" / "neostore").write_bytes(b"rubbish" * 2000)
    with pytest.raises(DatabaseError, match="could not open its database") as caught:
        server.connection()
    assert str(store / "logs") in str(caught.value)
    assert javas() == []
    assert server.stop().home == home
    assert store.exists()
    shutil.rmtree(store)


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
