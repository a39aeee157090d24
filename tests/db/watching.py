"""The managed server's processes and stores, as seen from outside."""

import time

from coherence.db.server import processes
from coherence.db.server.home import Home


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
