"""The store of format 1 under servers with other settings. The read-only one comes first."""

import itertools
import tarfile
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest
from db.conftest import choose_home
from db.watching import eventually
from handmade import GATES

import coherence
from coherence.db import Client, facts, server, versions
from coherence.db.database import Database
from coherence.db.facts import SourceFile
from coherence.db.server import home as home_module
from coherence.db.server import java
from coherence.errors import DatabaseError
from kb_loaders import Fact

pytestmark = pytest.mark.slow
HOME_DATABASE = "films"
COUNTS = "MATCH ()-[f:FACT {source: 'web'}]->() RETURN sum(f.count) AS n"


@pytest.fixture(scope="module")
def old_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).parents[1] / "promises" / "format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for kind in "databases", "transactions":
        (old := folder / "home" / "stores" / "1" / "data" / kind / "neo4j").rename(
            old.with_name(HOME_DATABASE)
        )
    return folder / "home"


@contextmanager
def serving(home, settings=""):
    """A server that is named by NEO4J_URI, as a user's own would be. It has no database called neo4j."""
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, home)
        patch.setattr(
            java, "CONFIG", f"{java.CONFIG}initial.dbms.default_database={HOME_DATABASE}\n{settings}\n"
        )
        for module in server, home_module:
            patch.setattr(module, "DATABASE", HOME_DATABASE)
        try:
            with closing(Database(server.connection())) as database:
                patch.setenv("NEO4J_URI", database.connection.uri)
                patch.setenv("NEO4J_PASSWORD", database.connection.password)
                yield database
        finally:
            choose_home(patch, home)
            server.stop()


def test_a_read_only_home_database_of_another_name_serves_its_facts(old_home, monkeypatch):
    with serving(old_home, "server.databases.default_to_read_only=true"):
        assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 1
        assert coherence.kb_lookup("Gates", "MSFT").facts[0].predicate == "created"
        with pytest.raises(DatabaseError, match="--no-store"):
            coherence.score(texts=GATES, method="entity-graph")
        with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="Check NEO4J_DATABASE"):
            patch.setenv("NEO4J_DATABASE", "neo4j")
            coherence.kb_list()


@pytest.fixture(scope="module")
def strict(old_home):
    """A server with a short timeout and little memory for a transaction."""

    def warmed_up():
        # A server that has just started may take longer than the timeout to plan a statement.
        with suppress(DatabaseError):
            count = next(counts)
            for raised in 0, 1:
                load("warm", [Fact("Ana", "founded", "Altdorf", count + raised)])
            return idle_transactions() is not None and coherence.query(COUNTS)

    limits = (
        "db.transaction.timeout=2s",
        "db.transaction.monitor.check.interval=100ms",
        "db.memory.transaction.max=5m",
    )
    counts = itertools.count(1, 2)
    with serving(old_home, "\n".join(limits)) as database:
        eventually(warmed_up)
        yield database


def load(source, rows, meanwhile=lambda: None):
    def fill(builder, _):
        builder.add(source, rows)
        meanwhile()

    with closing(Client()) as client, client.changing() as turn:
        return [new for _, new in facts.load(turn, [SourceFile(source, None, source)], fill)]


def idle_transactions():
    return coherence.query(
        "SHOW TRANSACTIONS YIELD transactionId AS id, currentQuery WHERE currentQuery = ''"
    )


def test_a_loads_lock_outlasts_the_servers_timeout_and_a_lost_one_is_noticed(strict):
    def outlast_a_transaction():
        with pytest.raises(DatabaseError, match="timeout"), strict.session(write=True) as session:
            ordinary = session.begin_transaction()
            eventually(lambda: ordinary.run("RETURN 1").consume() is None)

    rows = [Fact("Ana", "founded", "Altdorf", 1)]
    assert load("slow", rows, outlast_a_transaction) == [1]
    with pytest.raises(DatabaseError, match="held this command's lock"):
        load(
            "lost", rows, lambda: strict.execute("TERMINATE TRANSACTION $id", id=idle_transactions()[0]["id"])
        )
    assert [source.source for source in coherence.kb_list()] == ["facts", "slow", "warm"]


def test_more_counts_are_raised_than_one_transaction_could_hold(strict, monkeypatch):
    monkeypatch.setattr(facts, "_BATCH", 200)
    monkeypatch.setattr(versions, "SMALL", 200)

    def loaded(count):
        # On a busy machine even a small batch may meet the timeout.
        try:
            return load("web", [Fact(f"a{i // 100}", "is", f"b{i % 100}", count) for i in range(8000)])
        except DatabaseError as error:
            assert "timeout" in str(error)

    for count in 1, 2:
        eventually(partial(loaded, count))
    assert coherence.query(COUNTS) == [{"n": 16_000}]
    with (
        pytest.raises(DatabaseError, match=r"db\.memory\.transaction\.max"),
        strict.session(write=True) as session,
    ):
        at_once = "MATCH ()-[f:FACT {source: 'web'}]->() SET f.previous = 0, f.count = 3, f.raised = 0"
        session.begin_transaction(timeout=0).run(at_once).consume()
