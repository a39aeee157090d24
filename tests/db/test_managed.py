"""The real server. In this order, the tests share their starts."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest
from db.conftest import choose_home
from db.watching import eventually, javas, port, stores, watchers
from faults.aftermath import posix
from handmade import rows_of
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, ClientError

from coherence.db import server
from coherence.db.server import processes
from coherence.db.server.home import Home
from coherence.errors import DatabaseError

pytestmark = pytest.mark.usefixtures("home")


def query(cypher, password=None):
    connection = server.connection()
    auth = (connection.username, password or connection.password)
    with GraphDatabase.driver(connection.uri, auth=auth) as driver, driver.session() as session:
        return session.run(cypher).value()


def names():
    return query("MATCH (n:Thing) RETURN n.name")


@pytest.fixture(scope="module", autouse=True)
def a_thing_to_keep(shared_home):
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, shared_home)
        query("CREATE (:Thing {name: 'kept'})")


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
    processes.end(watcher)
    assert server.connection() == before
    assert eventually(watchers) != [watcher]


def test_the_db_commands(run):
    started, status, stopped = (
        rows_of(run("db", name, "--format", "jsonl"))[0] for name in ("start", "status", "stop")
    )
    assert started == status and (status["running"], stopped["running"]) == (True, False)
    assert status["uri"].startswith("bolt://127.0.0.1:") and javas() == watchers() == []
    assert Path(status["password_file"]).read_text().strip() not in str(status)


def test_a_failed_or_killed_rebuild_leaves_the_old_store(home, command):
    before = stores(home)
    with (
        pytest.raises(DatabaseError, match=r"importer failed.*Not an integer"),
        server.locked(Home()),
        server.rebuild(Home()) as staging,
    ):
        (staging.folder / "n.csv").write_text(":ID,size:int\n1,big\n")
        staging.run_importer(["--nodes=n.csv"])
    assert stores(home) == before

    loader = command(
        "home = server.Home()\n"
        "with server.locked(home), server.rebuild(home) as staging: print(staging.start().uri); input()"
    )
    assert loader.stdout.readline().startswith("bolt://")
    assert not server.status().running
    loader.kill()
    assert names() == ["kept"]
    assert stores(home) == before
    assert len(javas()) == 1


@posix
def test_a_start_without_the_password_outlives_ctrl_c_and_ends_only_when_idle(home, monkeypatch, command):
    old = (home / "password").read_text().strip()
    (home / "password").unlink()
    monkeypatch.setenv("COHERENCE_IDLE_MINUTES", "0.01")
    starter = command("with server.leased(server.Settings.read().home()): print(server.start().uri); input()")
    uri = starter.stdout.readline().strip()
    running = javas()
    # Longer than the idle time and two of the watcher's ticks.
    time.sleep(3)
    assert server.status().uri == uri
    assert server.connection().password != old
    assert names() == ["kept"]
    with socket.create_connection(("127.0.0.1", port(server.status()))):
        os.killpg(starter.pid, signal.SIGINT)
        starter.wait(60)
        time.sleep(3)
        assert server.status().running and javas() == running
    eventually(lambda: not javas() and not watchers())
    assert not server.status().running


def test_a_damaged_store_is_reported_and_kept(home):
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
