"""A new managed database: its starter facts, and bulk loads that must lose nothing."""

import itertools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress

import pytest
from db.watching import eventually, javas, stores
from handmade import GATES, write_facts
from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, Neo4jError

import coherence
from coherence.db import Client, bulk, server, versions
from coherence.db.knowledge import opened

pytestmark = pytest.mark.slow
EVERYTHING = """
MATCH (n) WHERE NOT n:CoherenceStore AND NOT n:Note AND NOT coalesce(n.name STARTS WITH 'Bulk', false)
OPTIONAL MATCH (n)-[r]->(m)
RETURN labels(n) AS labels, n {.*} AS n, type(r) AS type, r {.*, load: 0} AS r, m {.*} AS m
"""
MINE = """
MATCH (gates:Entity {name: 'Bill Gates'}), (s:Sentence {index: 0}) SET gates:Person, gates.born = date('1955-10-28')
CREATE (s)<-[:`SEE ALSO` {at: [point({x: 1, y: 2})]}]-(:Document {id: '1', none: [], span: duration('P1D')})-[:ABOUT]->(gates),
       (:Entity {name: 'Microsoft', text: 'a,"b"\\nc'})-[:FACT {theirs: true}]->(gates), ()
"""


def everything():
    rows = [row | {"labels": sorted(row["labels"])} for row in coherence.query(EVERYTHING)]
    return sorted(
        repr({k: sorted(v.items()) if isinstance(v, dict) else v for k, v in row.items()}) for row in rows
    )


def schema():
    return coherence.query(
        "SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name, type ORDER BY name"
    )


@contextmanager
def another_tool_writing(uri):
    """Yields the numbers of the notes whose writes were acknowledged, the last of them after the block."""
    acknowledged, done = [], threading.Event()

    def write(number):
        with GraphDatabase.driver(uri, auth=("guest", "a guest word")) as driver, driver.session() as session:
            session.run("CREATE (:Note {number: $number})", number=number).consume()
        acknowledged.append(number)

    def keep_writing():
        for number in itertools.count():
            with suppress(DriverError, Neo4jError):
                write(number)
            if done.wait(0.1):
                return

    with ThreadPoolExecutor() as pool:
        pool.submit(keep_writing)
        try:
            eventually(lambda: acknowledged)
            yield acknowledged
        finally:
            done.set()
    write(-1)


def stay_in_multi_user_mode(monkeypatch):
    """Saves a restart, where no other tool writes."""
    real, connection = server.single_user_mode, server.connection()
    monkeypatch.setattr(
        server,
        "single_user_mode",
        lambda home, store=None: real(home, store) if store else nullcontext(connection),
    )


def test_a_bulk_load_and_a_bulk_drop_keep_everything_else(as_new, home, tmp_path, monkeypatch, caplog):
    coherence.ingest_kb(write_facts(tmp_path / "founders.tsv", ("Bill Gates", "founded", "Microsoft")))
    connection = server.connection()
    scored = coherence.score(texts=GATES, method="reachability")
    assert scored[0].knowledge_edges == 1
    coherence.ingest_kb(
        write_facts(tmp_path / "labels.tsv", ("", "<Microsoft>", "rdfs:label", '"MSFT"@eng', ""))
    )
    guest = "CREATE OR REPLACE USER guest SET PASSWORD 'a guest word' CHANGE NOT REQUIRED"
    for statement in MINE, "CREATE TEXT INDEX mine FOR (n:Person) ON n.name", guest:
        coherence.query(statement, write=True)
    before = everything(), schema()
    coherence.ingest_kb(many := write_facts(tmp_path / "many.tsv", ("Bulk 1", "had", "Bulk")))

    monkeypatch.setattr(bulk, "FEWEST_FACTS", 100)
    monkeypatch.setattr(versions, "SMALL", 100)
    write_facts(many, *((f'Bulk "{i}", \\', "has, é", f"Bulk {i % 7}") for i in range(3000)))
    with caplog.at_level(logging.INFO, "coherence"), closing(Client()) as idle:
        with idle.opened() as database:
            assert idle.facts(database).count == 3
        with another_tool_writing(connection.uri) as acknowledged:
            assert coherence.ingest_kb(many, replace=True)[0].new == 3000
        assert set(acknowledged) <= {
            row["n"] for row in coherence.query("MATCH (n:Note) RETURN n.number AS n")
        }
        assert coherence.query("MATCH ()-[f:FACT {predicate: 'had'}]->() RETURN f") == []
        assert (everything(), schema()) == before
        with idle.opened() as database:
            kept = idle.facts(database)
            assert (kept.count, kept.digest) == (3002, versions.read_table(database, kept.state).digest())
        assert coherence.ingest_kb(many)[0].new == 0
        stay_in_multi_user_mode(monkeypatch)
        monkeypatch.setattr(versions, "SMALL", 0)
        coherence.kb_drop("many")
    with monkeypatch.context() as patch:
        patch.setattr(
            versions, "read_table", lambda *_: pytest.fail("Our own rebuild passed for another tool's write.")
        )
        assert "many" not in [source.source for source in coherence.kb_list()]
    assert caplog.text.count("offline importer") == caplog.text.count("Starting Neo4j") == 2
    assert server.connection() == connection
    assert len(javas()) == len(stores(home)) == 1 and not list(home.glob("stores/*/scratch"))
    assert (everything(), schema()) == before
    assert coherence.query("MATCH (e:Entity) WHERE e.name STARTS WITH 'Bulk' RETURN e") == []
    assert coherence.score(texts=GATES, method="reachability")[0].score == scored[0].score


def test_a_fact_that_the_user_annotated_sends_the_load_through_batches(as_new, tmp_path, monkeypatch):
    coherence.query("MATCH ()-[f:FACT {source: 'starter'}]->() SET f.checked = true", write=True)
    stay_in_multi_user_mode(monkeypatch)
    monkeypatch.setattr(bulk, "FEWEST_FACTS", 100)
    coherence.ingest_kb(
        write_facts(tmp_path / "more.tsv", *((f"Bulk {i}", "has", "Bulk") for i in range(300)))
    )
    assert coherence.query("MATCH ()-[f:FACT]->() WHERE f.checked RETURN count(*) AS n") == [{"n": 1}]
    assert coherence.Source(source="more", facts=300, aliases=0) in coherence.kb_list()


def test_a_load_that_gets_no_turn_or_would_undo_an_edit_goes_through_batches(
    as_new, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(bulk, "FEWEST_FACTS", 100)
    monkeypatch.setattr(versions, "SMALL", 100)
    # As if the edit came after the load had looked for other tools' writes.
    monkeypatch.setattr(versions, "external_writes", lambda database: "none")
    more = write_facts(tmp_path / "more.tsv", *((f"Bulk {i}", "has", "Bulk") for i in range(300)))
    with caplog.at_level(logging.INFO, "coherence"):
        with opened() as database:
            assert coherence.ingest_kb(more)[0].new == 300
            database.execute("MATCH (e:Entity {name: 'bees'}) SET e.name = 'wasps'")
        assert coherence.ingest_kb(more, source="again")[0].new == 300
    assert "is in use" in caplog.text and "edited by other means" in caplog.text
    assert coherence.kb_lookup("wasps", "honey").facts[0].predicate == "make"


def test_a_dropped_starter_stays_dropped(as_new):
    assert coherence.kb_drop("starter").facts == 1
    assert "starter" not in [source.source for source in coherence.kb_list()]
