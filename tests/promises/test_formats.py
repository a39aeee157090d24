"""What earlier releases stored must open whole. The samples are never remade."""

import json
import subprocess
import sys
import tarfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
from db.conftest import choose_home
from db.watching import eventually

import coherence
from coherence.db import schema, server
from coherence.db.database import Database
from coherence.graph import record

RECORDS = "MATCH (d)-[:HAS_RECORD]->(r) RETURN r.json ORDER BY d.id"
BLOCKED = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"
MIGRATE = """
import coherence
from coherence.db import schema
schema._BATCH = 1
coherence.kb_list()
"""


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda p: p.name
)
def sample(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder, json.loads((folder / "scores.json").read_text())


@pytest.mark.parametrize("export", ["graphs.npz", "graphs.dgl"])
def test_exports_and_models_give_the_scores_they_gave(sample, export):
    if export.endswith("dgl") and not find_spec("dgl"):
        pytest.skip("DGL has no build for this Python")
    folder, scores = sample
    assert len(scores) == 4
    for name, expected in scores.items():
        options = {"model": folder / name} if "." in name else {"method": name}
        assert [row.score for row in coherence.score(folder / export, **options)] == pytest.approx(
            expected, abs=1e-5
        )


def values(database, cypher):
    """Not through a command, which would migrate."""
    with database.session(write=False) as session:
        return session.run(cypher).value()


def kill_the_migration_at_its_last_record(database):
    with database.session(write=True) as session:
        *others, last = database.read("migrate/find_records")
        session.begin_transaction().run(
            "MATCH (r) WHERE elementId(r) = $id SET r.held = true", last
        ).consume()
        with subprocess.Popen([sys.executable, "-c", MIGRATE]) as process:
            try:
                eventually(lambda: process.poll() is not None or values(database, BLOCKED))
            finally:
                process.kill()
    state = schema.state(database)
    assert (state.format, state.migrating) == (schema.FORMAT, True)
    assert others and database.read("migrate/find_records") == [last]


def test_the_database_opens_whole_even_after_a_killed_migration(sample, monkeypatch):
    folder, scores = sample
    choose_home(monkeypatch, folder / "home")
    try:
        with closing(Database(server.connection())) as database:
            before = values(database, RECORDS)
            if schema.state(database).format < schema.FORMAT:
                kill_the_migration_at_its_last_record(database)
            assert coherence.kb_list() == [coherence.Source(source="facts", facts=1, aliases=1)]
            assert schema.state(database).ready and not schema.state(database).edited
            after = values(database, RECORDS)
        assert {json.loads(text)["format"] for text in after} == {record.FORMAT}
        assert list(map(record.to_json, map(record.from_json, after))) == list(
            map(record.to_json, map(record.from_json, before))
        )
        assert coherence.kb_lookup("Gates", "MSFT").facts[0].predicate == "created"
        stored = coherence.query(named="compare-methods")
        assert [row["score"] for row in stored] == pytest.approx(scores["reachability"])
        assert len(coherence.query(named="edge-facts", params={"id": "gates", "from": 0, "to": 1})) == 1
        coherence.export(corpus="sample", to="npz", output=folder / "again.npz")
        assert coherence.score(folder / "again.npz") == coherence.score(folder / "graphs.npz")
    finally:
        coherence.db_stop()
