"""What needs no running Neo4j: the environment, and commands taking turns."""

import logging
import pickle
import socket
import subprocess
import threading
from contextlib import closing

import pytest

import coherence
from coherence import ServerStatus
from coherence.db import Client, server
from coherence.db.server.home import external
from coherence.errors import DatabaseError, UsageError

pytestmark = pytest.mark.usefixtures("empty_home")


def test_the_users_own_server(empty_home, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uri = f"bolt://127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv("NEO4J_URI", uri)
        monkeypatch.setenv("NEO4J_PASSWORD", "s3cret")
        monkeypatch.setenv("NEO4J_DATABASE", "texts")
        connection = external()
        assert server.status() == ServerStatus(True, False, uri, "neo4j", None, "texts", None, None)
    assert not server.status().running
    assert pickle.loads(pickle.dumps(connection)) == server.Connection(uri, "neo4j", "s3cret", "texts", False)
    assert "s3cret" not in repr(connection)
    for action in (coherence.db_start, coherence.db_stop):
        with pytest.raises(UsageError, match="Unset NEO4J_URI"):
            action()
    monkeypatch.delenv("NEO4J_DATABASE")
    assert external().database is None
    assert Client().has_facts() and not empty_home.exists()


@pytest.mark.parametrize(
    "uri", ["localhost", "http://localhost", "bolt://x:port", "bolt://ana:s3cret@localhost"]
)
@pytest.mark.parametrize("ask", [coherence.db_status, coherence.kb_list])
def test_a_bad_address_is_refused(ask, uri, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", uri)
    with pytest.raises(UsageError, match="NEO4J_URI") as caught:
        ask()
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("minutes", ["soon", "0", "-1", "nan"])
def test_a_bad_idle_time_is_refused(minutes, monkeypatch):
    monkeypatch.setenv("COHERENCE_IDLE_MINUTES", minutes)
    with pytest.raises(UsageError, match=f"COHERENCE_IDLE_MINUTES is '{minutes}'"):
        server.connection()


def test_status_and_stop_create_nothing(empty_home):
    stopped = ServerStatus(
        False, True, None, "neo4j", empty_home / "password", "neo4j", empty_home, "5.26.30"
    )
    assert server.status() == server.stop() == stopped
    with closing(Client()) as client:
        assert not client.has_facts()
    assert not empty_home.exists()


def test_a_home_that_is_a_file(empty_home):
    empty_home.touch()
    with pytest.raises(DatabaseError, match="set COHERENCE_HOME to another folder"):
        server.connection()


def test_the_status_needs_no_driver_and_the_driver_no_pandas(command):
    process = command(
        "from coherence.runtime import process\nprocess.configure()\n"
        "server.status()\nprint('neo4j' in sys.modules)\n"
        "import coherence.db.knowledge\nprint('neo4j' in sys.modules, 'pandas' in sys.modules)"
    )
    assert process.communicate(timeout=60) == ("False\nTrue False\n", "")


LEASE = "home = server.Home()\nwith server.locked(home): lease = server.Lease(home)\nprint('in')"


@pytest.fixture
def lease(empty_home):
    with server.locked(home := server.Home()):
        made = server.Lease(home)
    yield made
    made.release()


def test_exclusive_makes_others_wait(lease, command):
    with lease.exclusive(0) as alone:
        other = command(f"import logging\nlogging.basicConfig(level='INFO')\n{LEASE}")
        assert alone and "Waiting for another command" in other.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(0.2)
    assert other.communicate(timeout=60)[0] == "in\n"


def test_exclusive_waits_for_a_command_at_work_until_that_is_killed(lease, command, caplog):
    other = command(f"{LEASE}; input()")
    assert other.stdout.readline() == "in\n"
    with lease.exclusive(0) as alone:
        assert not alone
    killed = threading.Event()
    threading.Timer(0.3, lambda: (killed.set(), other.kill())).start()
    with caplog.at_level(logging.INFO, "coherence"), lease.exclusive(60) as alone:
        assert alone and killed.is_set()
    assert caplog.messages == ["Waiting up to 60 s for other commands to finish with the database."]
