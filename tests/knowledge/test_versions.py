"""Which version of the facts a Client gives. Every base here counts as large."""

import gzip
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from faults.aftermath import posix
from handmade import write_facts

import coherence
from coherence.db import Client, facts, versions
from coherence.db.database import Database
from coherence.errors import DatabaseError

RENAME = "MATCH (e:Entity)-[:FACT]->() SET e.name = $name"


@pytest.fixture
def client(database, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "SMALL", 0)
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path / "cache"))
    coherence.ingest_kb(write_facts(tmp_path / "first.tsv", ("Ana", "founded", "Altdorf")))
    with closing(Client()) as made:
        yield made


def present(client):
    with client.opened() as database:
        return client.facts(database)


def rows(version):
    return sorted(row[1:] for batch in version.snapshot().table().batches(99) for row in batch)


def counted(path, count):
    lines = (f"1\tA{i}\tis\tB\ta{i}\tbe\tb\t{count}\t0.9\thttp://a.example/\n" for i in range(3))
    path.write_bytes(gzip.compress("".join(lines).encode()))
    return path


def test_a_reference_keeps_its_version_and_an_unpinned_one_is_deleted(client, tmp_path):
    first = present(client)
    assert present(client) is first
    sent, folder = pickle.dumps(first), first.folder
    coherence.ingest_kb(write_facts(tmp_path / "second.tsv", ("Bo", "founded", "Bern")))
    coherence.kb_drop("first")
    assert rows(present(client)) == [("Bo", "founded", "Bern", 1)]
    assert rows(pickle.loads(sent)) == [("Ana", "founded", "Altdorf", 1)]
    del first
    coherence.kb_drop("second")
    assert not folder.exists()


def test_another_machine_reads_that_version_from_neo4j(client, tmp_path):
    coherence.ingest_kb(counted(tmp_path / "web.txt.gz", 2))
    first = present(client)
    coherence.ingest_kb(
        [counted(tmp_path / "web.txt.gz", 5), write_facts(tmp_path / "b.tsv", ("c", "d", "e"))]
    )
    far, late = (pickle.loads(pickle.dumps(first)) for _ in range(2))
    far.folder, late.folder = tmp_path / "absent" / "far", tmp_path / "absent" / "late"
    assert rows(far) == rows(first) != rows(present(client))
    coherence.kb_drop("first")
    with pytest.raises(DatabaseError, match="dropped or edited"):
        late.snapshot()


def test_counts_raised_by_an_unfinished_load_are_unseen_and_then_undone(client, tmp_path, monkeypatch):
    coherence.ingest_kb(counted(tmp_path / "web.txt.gz", 2))
    before, write, batches = present(client), Database.write, []

    def cut(database, name, /, **parameters):
        batches.extend([name] * (name == "knowledge/set_counts"))
        if len(batches) == 3:
            raise DatabaseError("cut")
        return write(database, name, **parameters)

    with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="cut"):
        patch.setattr(facts, "_BATCH", 1)
        patch.setattr(Database, "write", cut)
        coherence.ingest_kb(counted(tmp_path / "web.txt.gz", 5))
    stored = "MATCH ()-[f:FACT {source: 'web'}]->() RETURN sum(f.count) AS n"
    assert coherence.query(stored) == [{"n": 12}] and present(client) is before
    with client.opened() as database:
        assert versions.read_table(database, before.state).digest() == before.digest
    coherence.ingest_kb(write_facts(tmp_path / "b.tsv", ("c", "d", "e")))
    assert coherence.query(stored) == [{"n": 6}]


def test_a_restored_backup_never_meets_the_index_of_the_discarded_history(client, database):
    [backup] = coherence.query("MATCH (s:CoherenceStore) RETURN properties(s) AS store")
    for name in "Bea", "Cy":
        coherence.query(RENAME, params={"name": name}, write=True)
        assert rows(present(client))[0][0] == coherence.kb_lookup(name).matches[0].entity == name
        database.execute(RENAME, "MATCH (s:CoherenceStore) SET s = $store", name="Ana", **backup)


def test_a_query_that_commits_by_itself_or_changes_the_schema(client):
    coherence.query(
        "MATCH (e:Entity {name: 'Ana'}) CALL (e) { SET e.name = 'Bea' } IN TRANSACTIONS", write=True
    )
    renamed = present(client)
    for statement in "CREATE INDEX passing FOR (n:Passing) ON n.x", "DROP INDEX passing":
        coherence.query(statement, write=True)
    assert rows(renamed)[0][0] == "Bea" and present(client) is renamed


def test_facts_that_another_tool_adds_or_deletes_are_seen(client, database):
    first = present(client)
    database.execute("CREATE (:Note)")
    assert present(client) is first
    for predicate in "left", "sold":
        database.execute("MATCH (a)-[:FACT]->(b) CREATE (a)-[:FACT {predicate: $p}]->(b)", p=predicate)
        assert [row[1] for row in rows(present(client))] == ["founded", predicate]
        database.execute("MATCH ()-[f:FACT {predicate: $p}]->() DELETE f", p=predicate)
        assert rows(present(client)) == rows(first)


def test_an_edit_in_place_is_seen_whatever_we_write_around_it(client, database, tmp_path):
    for name in "Bea", "Cy":
        database.execute(RENAME, name=name)
        database.write("knowledge/end_cleanup")
        assert coherence.kb_lookup(name, "Altdorf").facts[0].subject == name
    database.execute("MATCH ()-[f:FACT]->() SET f.source = 'mine'")
    coherence.ingest_kb(write_facts(tmp_path / "second.tsv", ("Bo", "founded", "Bern")))
    assert [source.source for source in coherence.kb_list()] == ["mine", "second"]


@posix
def test_the_index_is_private_and_a_damaged_one_is_rebuilt(client):
    folder = present(client).folder
    client.close()
    assert folder.parent.stat().st_mode & 0o077 == 0
    damaged = folder / "name_bytes.npy"
    damaged.write_bytes(damaged.read_bytes()[:-4] + bytes(4))
    assert rows(present(client)) == [("Ana", "founded", "Altdorf", 1)]


def test_reading_leaves_an_empty_server_empty(database):
    with closing(Client()) as client, client.opened(write=False) as opened:
        assert client.facts(opened).count == 0
    assert coherence.query("MATCH (n) RETURN n") == []


@posix
def test_threads_and_forks_share_a_client(client):
    first = present(client)
    files = len(psutil.Process().open_files())
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(present, [client] * 40)) == {first}

    def in_child():
        same = present(client).digest == first.digest
        client.close()
        os._exit(not same)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0 and present(client) is first
    assert len(psutil.Process().open_files()) <= files
