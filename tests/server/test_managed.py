"""The real server. Each test can run alone, but in this order they share their starts."""

import json
import os
import shutil
import signal
import socket
import time

import psutil
import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, ClientError

from coherence import server
from coherence.errors import DatabaseError
from coherence.server import processes
from coherence.server.home import Home

pytestmark = pytest.mark.usefixtures("home")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or file modes")


def query(cypher, connection=None, password=None):
    connection = connection or server.connection()
    auth = (connection.username, password or connection.password)
    with GraphDatabase.driver(connection.uri, auth=auth) as driver, driver.session() as session:
        return session.run(cypher).value()


def keep(name):
    query(f"MATCH (n) DELETE n WITH count(*) AS gone CREATE (:Thing {{name: '{name}'}})")


def names(connection=None):
    return query("MATCH (n:Thing) RETURN n.name ORDER BY n.name", connection)


def javas():
    return processes.find_all(processes.java_tag(Home()))


def watchers():
    return processes.find_all(processes.watcher_tag(Home()))


def stores(home):
    return sorted(path.name for path in (home / "stores").iterdir())


def port(connection):
    return int(connection.uri.rpartition(":")[2])


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def test_after_a_killed_first_start_two_commands_share_one_server(home, command):
    server.stop()
    first = command("server.connection()")
    eventually(javas)
    first.kill()
    both = [command("print(server.connection().uri)") for _ in range(2)]
    # This also shows that nothing in the background keeps the commands' pipes open.
    outputs = [each.communicate(timeout=300) for each in both]
    assert outputs == [(f"{server.status().uri}\n", "")] * 2
    assert len(javas()) == len(stores(home)) == 1
    assert query("RETURN 1") == [1]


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


def test_a_killed_server_a_recycled_pid_and_a_taken_port(home, command):
    keep("survivor")
    before = server.connection()
    bystander = command("input()")
    with server.exclusive():
        processes.end(*javas())
        record = json.loads((home / "server.json").read_text())
        (home / "server.json").write_text(json.dumps(record | {"pid": bystander.pid}))
        with socket.create_server(("127.0.0.1", port(before))):
            assert not server.status().running
            assert server.connection().uri != before.uri
    assert names() == ["survivor"]
    assert bystander.poll() is None


@posix
def test_a_lost_password_is_replaced_and_the_server_outlives_its_starters_ctrl_c(home, command):
    keep("kept")
    old = server.connection().password
    (home / "password").unlink()
    starter = command("print(server.connection().uri); input()")
    uri = starter.stdout.readline().strip()
    running = javas()
    os.killpg(starter.pid, signal.SIGINT)
    starter.wait(60)
    assert server.connection().uri == uri
    assert server.connection().password != old
    assert names() == ["kept"]
    assert javas() == running


def test_a_failed_or_killed_rebuild_leaves_the_old_store(home, command):
    keep("old")
    before = stores(home)
    with pytest.raises(DatabaseError, match=r"importer failed.*Not an integer"), server.rebuild() as staging:
        with pytest.raises(RuntimeError, match=r"Staging\.start"):
            server.connection()
        (staging.folder / "n.csv").write_text(":ID,size:int\n1,big\n")
        staging.run_importer(["--nodes=n.csv"])
    assert stores(home) == before

    loader = command("with server.rebuild() as staging: print(staging.start().uri); input()")
    assert loader.stdout.readline().startswith("bolt://")
    assert not server.status().running
    loader.kill()
    assert names() == ["old"]
    assert stores(home) == before
    assert len(javas()) == 1


def test_a_rebuild_replaces_the_store_without_another_restart(home):
    keep("old")
    before = server.connection()
    with server.exclusive(), server.rebuild() as staging:
        (staging.folder / "n.csv").write_text(":ID,name,:LABEL\n1,Ana,Thing\n2,Zoë,Thing\n", "utf-8")
        (staging.folder / "r.csv").write_text(":START_ID,:END_ID,:TYPE\n1,2,KNOWS\n")
        staging.run_importer([f"--nodes={staging.folder / 'n.csv'}", "--relationships=r.csv"])
        query("CREATE (:Thing {name: 'added'})", staging.start())
        staged = javas()
    assert server.connection() == before
    assert names() == ["Ana", "Zoë", "added"]
    assert query("MATCH ()-[r:KNOWS]->() RETURN count(r)") == [1]
    assert javas() == staged
    assert len(stores(home)) == 1
    assert not staging.folder.exists()


def test_it_stops_itself_only_when_nobody_uses_it(monkeypatch, command):
    assert not server.stop().running
    assert javas() == watchers() == []
    monkeypatch.setenv("COHERENCE_IDLE_MINUTES", "0.01")
    worker = command("with server.in_use(): print(server.start().uri); input()")
    uri = worker.stdout.readline().strip()
    time.sleep(3.5)
    assert server.status().uri == uri
    with socket.create_connection(("127.0.0.1", port(server.status()))):
        worker.kill()
        time.sleep(3.5)
        assert server.status().running
    eventually(lambda: not javas() and not watchers())
    assert not server.status().running


def test_a_damaged_store_is_reported_and_kept(home):
    if not Home().live_store():
        server.start()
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
