"""What needs no running Neo4j: the environment, and commands taking turns."""

import logging
import pickle
import socket
import subprocess
import threading

import pytest

from coherence import ServerStatus, server
from coherence.errors import DatabaseError, UsageError

pytestmark = pytest.mark.usefixtures("empty_home")


def test_the_users_own_server(empty_home, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uri = f"bolt://127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv("NEO4J_URI", uri)
        monkeypatch.setenv("NEO4J_PASSWORD", "s3cret")
        monkeypatch.setenv("NEO4J_DATABASE", "texts")
        with server.in_use(), server.exclusive():
            connection = server.connection()
        assert server.status() == ServerStatus(True, False, uri, "neo4j", None, "texts", None, None)
    assert not server.status().running
    assert pickle.loads(pickle.dumps(connection)) == server.Connection(uri, "neo4j", "s3cret", "texts", False)
    assert "s3cret" not in repr(connection)
    for action in (server.start, server.stop, server.rebuild().__enter__):
        with pytest.raises(UsageError, match="Unset NEO4J_URI"):
            action()
    assert not empty_home.exists()


@pytest.mark.parametrize(
    "uri", ["localhost", "http://localhost", "bolt://x:port", "bolt://ana:s3cret@localhost"]
)
def test_a_bad_address_is_refused(uri, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", uri)
    with pytest.raises(UsageError, match="NEO4J_URI") as caught:
        server.connection()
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
    assert not empty_home.exists()


def test_a_home_that_is_a_file(empty_home):
    empty_home.touch()
    with pytest.raises(DatabaseError, match="set COHERENCE_HOME to another folder"):
        server.connection()


def test_importing_loads_no_heavy_library(command):
    process = command("print({'neo4j', 'requests', 'psutil', 'filelock', 'jgo'} & set(sys.modules))")
    assert process.communicate(timeout=60) == ("set()\n", "")


def test_exclusive_is_reentrant_and_makes_others_wait(command):
    with server.in_use(), server.exclusive():
        with server.exclusive():
            pass
        other = command(
            "import logging\nlogging.basicConfig(level='INFO')\nwith server.in_use(): print('in')"
        )
        assert "Waiting for another command" in other.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(0.2)
    assert other.communicate(timeout=60)[0] == "in\n"


def test_exclusive_waits_for_a_command_at_work_until_that_is_killed(command, caplog):
    other = command("with server.in_use(): print('in'); input()")
    assert other.stdout.readline() == "in\n"
    killed = threading.Event()
    threading.Timer(0.5, lambda: (killed.set(), other.kill())).start()
    with caplog.at_level(logging.INFO, "coherence"), server.exclusive():
        assert killed.is_set()
    assert caplog.messages == ["Waiting for other commands to finish with the database."]


def test_two_commands_at_work_can_both_ask_for_exclusive(command):
    code = "with server.in_use():\n print('in'); input()\n with server.exclusive(): print('alone')"
    both = [command(code), command(code)]
    assert [each.stdout.readline() for each in both] == ["in\n"] * 2
    for each in both:
        print(file=each.stdin, flush=True)
    assert [each.communicate(timeout=60) for each in both] == [("alone\n", "")] * 2
