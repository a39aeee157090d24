"""A new managed database: its starter facts, and bulk loads that must lose nothing."""

import itertools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from db.watching import eventually, javas, stores
from handmade import GATES, write_facts
from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, Neo4jError

import coherence
from coherence.db import bulk, server, versions
from coherence.db.knowledge import Connector, opened

EVERYTHING = """
MATCH (n) WHERE NOT n:CoherenceStore AND NOT coalesce(n.name STARTS WITH 'Bulk', false)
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


def test_a_bulk_load_and_a_bulk_drop_keep_everything_else(as_new, home, tmp_path, monkeypatch, caplog):
    coherence.ingest_kb(write_facts(tmp_path / "founders.tsv", ("Bill Gates", "founded", "Microsoft")))
    connection = server.connection()
    scored = coherence.score(texts=GATES, method="reachability")
    assert scored[0].knowledge_edges == 1
    coherence.ingest_kb(
        write_facts(tmp_path / "labels.tsv", ("", "<Microsoft>", "rdfs:label", '"MSFT"@eng', ""))
    )
    for statement in MINE, "CREATE TEXT INDEX mine FOR (n:Person) ON n.name":
        coherence.query(statement, write=True)
    before = everything(), schema()

    monkeypatch.setattr(bulk, "FEWEST_FACTS", 100)
    many = write_facts(
        tmp_path / "many.tsv", *((f'Bulk "{i}", \\', "has, é", f"Bulk {i % 7}") for i in range(300))
    )
    monkeypatch.setattr(versions, "SMALL", 100)
    with caplog.at_level(logging.INFO, "coherence"), closing(Connector()) as idle:
        with idle.opened() as database:
            assert idle.facts(database).count == 2
        assert coherence.ingest_kb(many)[0].new == 300
        assert (everything(), schema()) == before
        with idle.opened() as database:
            kept = idle.facts(database)
            assert (kept.count, kept.digest) == (302, versions.read_table(database, kept.state).digest())
        assert coherence.ingest_kb(many)[0].new == 0
        coherence.kb_drop("many")
    assert caplog.text.count("offline importer") == caplog.text.count("Starting Neo4j") == 2
    assert server.connection() == connection
    assert len(javas()) == len(stores(home)) == 1 and not list(home.glob("stores/*/scratch"))
    assert (everything(), schema()) == before
    assert coherence.query("MATCH (e:Entity) WHERE e.name STARTS WITH 'Bulk' RETURN e") == []
    assert coherence.score(texts=GATES, method="reachability")[0].score == scored[0].score


def test_a_fact_that_the_user_annotated_sends_the_load_through_batches(as_new, tmp_path, monkeypatch):
    coherence.query("MATCH ()-[f:FACT {source: 'starter'}]->() SET f.checked = true", write=True)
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


def test_the_shipped_starter_is_small():
    assert (Path(coherence.__file__).parent / "data" / "starter.tsv.xz").stat().st_size < 5e6


def test_a_bulk_load_keeps_accounts_and_every_write_that_was_acknowledged(
    as_new, tmp_path, monkeypatch, caplog
):
    coherence.query(
        "CREATE USER guest IF NOT EXISTS SET PASSWORD 'a guest word' CHANGE NOT REQUIRED", write=True
    )
    path = write_facts(tmp_path / "many.tsv", *((f"Bulk {i}", "has", "Bulk") for i in range(300)))
    coherence.ingest_kb(path)
    monkeypatch.setattr(bulk, "FEWEST_FACTS", 100)
    uri, acknowledged, done = server.connection().uri, [], threading.Event()

    def write(number):
        with GraphDatabase.driver(uri, auth=("guest", "a guest word")) as driver, driver.session() as session:
            session.run("CREATE (:Note {number: $number})", number=number).consume()
        acknowledged.append(number)

    def keep_writing():
        for number in itertools.count():
            with suppress(DriverError, Neo4jError):
                write(number)
            if done.wait(0.02):
                return

    write_facts(path, *((f"Bulk {i}", "holds", "Bulk") for i in range(3000)))
    with caplog.at_level(logging.INFO, "coherence"), ThreadPoolExecutor() as pool:
        pool.submit(keep_writing)
        try:
            eventually(lambda: acknowledged)
            coherence.ingest_kb(path, replace=True)
        finally:
            done.set()
    write(-1)
    assert "offline importer" in caplog.text
    assert set(acknowledged) <= {row["n"] for row in coherence.query("MATCH (n:Note) RETURN n.number AS n")}
    assert coherence.Source(source="many", facts=3000, aliases=0) in coherence.kb_list()
    assert coherence.query("MATCH ()-[f:FACT {predicate: 'has'}]->() RETURN f") == []
