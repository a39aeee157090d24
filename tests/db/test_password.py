"""The reset of a lost password, on the real server."""

import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from coherence.db import server

GUEST = "guest", "a guest word"


def query(uri, auth, cypher):
    with GraphDatabase.driver(uri, auth=auth) as driver, driver.session() as session:
        return session.run(cypher).value()


@pytest.mark.slow
def test_a_lost_password_is_reset_and_other_accounts_stay(home, monkeypatch):
    old = server.connection()
    ours = old.username, old.password
    query(old.uri, ours, "CREATE OR REPLACE USER guest SET PASSWORD 'a guest word' CHANGE NOT REQUIRED")
    query(old.uri, ours, "CREATE (:Kept)")
    (home / "password").unlink()
    wait, tried = server.lifecycle._wait_until_listening, []

    def then_try_without_credentials(*arguments):
        listening = wait(*arguments)
        for scheme in "bolt", "bolt+ssc":
            with pytest.raises((DriverError, Neo4jError, OSError)):
                query(f"{scheme}://127.0.0.1:{arguments[-1]}", None, "SHOW USERS")
        tried.append(listening)
        return listening

    monkeypatch.setattr(server.lifecycle, "_wait_until_listening", then_try_without_credentials)
    new = server.connection()
    assert tried == [True, True]
    for auth in GUEST, (new.username, new.password):
        assert query(new.uri, auth, "MATCH (n:Kept) RETURN count(n)") == [1]
    with pytest.raises(AuthError):
        query(new.uri, ours, "RETURN 1")
