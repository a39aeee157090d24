"""The managed server after a failed rebuild, a lost password and damage to its store."""

import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from db.watching import eventually, javas, port, query, run_as, stores, watchers
from faults.aftermath import (
    posix,
)
from handmade import rows_of
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from coherence.db import server
from coherence.db.server import Home
from coherence.errors import DatabaseError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("home")]
GUEST = "guest", "a guest word"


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
