"""The managed server's processes and stores, as seen from outside."""

import time

from neo4j import GraphDatabase

from coherence.db import server
from coherence.db.server import Home, java


def javas():
    return java.find(Home().java_tag)


def watchers():
    return java.find(Home().watcher_tag)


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


def run_as(auth, uri, cypher):
    with GraphDatabase.driver(uri, auth=auth) as driver, driver.session() as session:
        return session.run(cypher).value()


def query(cypher, password=None):
    connection = server.connection()
    return run_as((connection.username, password or connection.password), connection.uri, cypher)
