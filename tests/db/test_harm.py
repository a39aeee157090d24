"""The managed server is killed, or its disk fills up, while commands are writing."""

import json
import os
import socket
from contextlib import closing, suppress

import psutil
import pytest
from db.watching import javas, port
from faults.aftermath import (
    check_nothing_is_lost_and_finish,
    check_the_load_is_unseen_and_finish,
    scoring,
    wait_for_part_of_the_load,
)

import coherence
from coherence.db import server
from coherence.db.knowledge import Connector

pytestmark = pytest.mark.usefixtures("as_new")


def failure(process):
    printed, errors = process.stdout.read(), process.stderr.read()
    assert process.wait() == 1 and "again" in errors and "Traceback" not in errors
    return printed, errors


def test_a_killed_server_whose_pid_and_port_are_then_taken(home, start, command, stories, many_facts):
    before, record = server.connection(), json.loads((home / "server.json").read_text())
    score = scoring(start, stories)
    first = score.stdout.readline()
    connector = Connector()
    with connector.opened() as database:
        facts = connector.facts(database)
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
        with server.locked(server.Home()):
            (home / "server.json").write_text(json.dumps(record | {"pid": bystander.pid}))
        assert not server.status().running
        with closing(connector), connector.opened() as database:
            assert database.connection.uri != before.uri and connector.facts(database) is facts
    assert bystander.poll() is None
    check_nothing_is_lost_and_finish(printed, stories)
    check_the_load_is_unseen_and_finish(many_facts)


def test_a_full_disk(disk, start, stories, caplog):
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
