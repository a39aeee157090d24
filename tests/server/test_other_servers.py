"""The store of format 1 under servers with other settings. In this order: read-only, then loaded."""

import tarfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from handmade import GATES
from server.conftest import choose_home
from server.watching import eventually

import coherence
from coherence import server
from coherence.errors import DatabaseError
from coherence.run.knowledge import Connector
from coherence.server import java
from coherence.store import facts
from coherence.store.database import Database
from kb_loaders import Fact


@pytest.fixture(scope="module")
def old_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).parents[1] / "promises" / "format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "home"


@contextmanager
def serving(home, settings=""):
    """A server that is named by NEO4J_URI, as a user's own would be."""
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, home)
        patch.setattr(java, "CONFIG", java.CONFIG + settings)
        try:
            with closing(Database(server.connection())) as database:
                patch.setenv("NEO4J_URI", database.connection.uri)
                patch.setenv("NEO4J_PASSWORD", database.connection.password)
                yield database
        finally:
            choose_home(patch, home)
            server.stop()


def test_a_read_only_database_serves_its_facts(old_home):
    with serving(old_home, "server.databases.default_to_read_only=true"):
        assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 1
        assert coherence.kb_lookup("Gates", "MSFT").facts[0].predicate == "created"
        with pytest.raises(DatabaseError, match="--no-store"):
            coherence.score(texts=GATES, method="entity-graph")


def test_a_loads_lock_outlasts_the_servers_timeout_and_a_lost_one_is_noticed(old_home):
    def load(source, meanwhile):
        def fill(builder):
            builder.add(source, [Fact("Ana", "founded", "Altdorf", 1)])
            meanwhile()

        with closing(Connector()) as connector, connector.changing() as turn:
            return facts.load(turn, fill)

    def others():
        return coherence.query(
            "SHOW TRANSACTIONS YIELD transactionId AS id, currentQuery WHERE currentQuery = ''"
        )

    def outlast_a_transaction():
        with pytest.raises(DatabaseError, match="timeout"), database.session(write=True) as session:
            ordinary = session.begin_transaction()
            eventually(lambda: ordinary.run("RETURN 1").consume() is None)

    def warm_up():
        # A server that has just started may take longer than the timeout to plan a statement.
        with suppress(DatabaseError):
            return load("warm", lambda: None) and others() is not None

    timeouts = "db.transaction.timeout=2s\ndb.transaction.monitor.check.interval=100ms"
    with serving(old_home, timeouts) as database:
        eventually(warm_up)
        assert load("slow", outlast_a_transaction) == [1]
        with pytest.raises(DatabaseError, match="held this command's lock"):
            load("lost", lambda: database.execute("TERMINATE TRANSACTION $id", id=others()[0]["id"]))
        assert [source.source for source in coherence.kb_list()] == ["facts", "slow", "warm"]
