"""A stored document is replaced only by a later version of itself, and says when it is out of date."""

import json
import shutil
import subprocess
import sys

import networkx
import numpy as np
import pytest
from handmade import BOAT, GATES, story, write_facts, write_jsonl

import coherence
from coherence.db import documents, queries

pytestmark = pytest.mark.usefixtures("database")
RAIN = "Rain fell all day. The rain filled the ditch."
FOUNDED = ("Bill Gates", "founded", "Microsoft")


def score(*paths, **options):
    return coherence.score(paths, method="entity-graph", **options)


def folder(path, **texts):
    path.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (path / f"{name}.txt").write_text(text)
    return path


def stored():
    """Each document's corpus, its id without a hash, and its first word."""
    rows = coherence.query(
        "MATCH (d:Document)-[:HAS_SENTENCE]->(s {index: 0}) RETURN d.corpus AS c, d.id AS id, s.text AS text"
    )
    return sorted((row["c"], "".join(row["id"].partition("@")[:2]), row["text"].split()[0]) for row in rows)


def stale(name="least-coherent"):
    return {row["id"]: row["stale"] for row in coherence.query(named=name)}


def test_two_folders_of_one_name_are_two_corpora(tmp_path, caplog):
    first, second = folder(tmp_path / "2023/essays", ana=BOAT), folder(tmp_path / "2024/essays", ana=GATES)
    score(first), score(second)
    assert stored() == [("2024/essays", "ana.txt", "Gates"), ("essays", "ana.txt", "Ana")]
    assert "stored as '2024/essays'" in caplog.text
    coherence.corpus_drop("essays")
    score(folder(second, ana=RAIN) / ".." / "essays")
    assert stored() == [("2024/essays", "ana.txt", "Rain")]


def test_two_files_of_one_stem_are_two_corpora(tmp_path):
    (table := folder(tmp_path / "data") / "news.csv").write_text(f"text\n{BOAT}\n")
    score(table), score(write_jsonl(table.with_suffix(".jsonl"), [{"text": GATES}]))
    assert stored() == [("data/news.jsonl", "1", "Gates"), ("news", "1", "Ana")]


def test_a_name_that_the_user_gave_replaces_and_a_position_does_not(tmp_path):
    for name, text in ("a", BOAT), ("b", GATES), ("b", RAIN):
        score(
            folder(tmp_path / name, ana=text),
            write_jsonl(tmp_path / f"{name}.jsonl", [{"text": text}]),
            corpus="c",
        )
    assert stored() == [("c", "1", "Rain"), ("c", "1@", "Ana"), ("c", "ana.txt", "Rain")]


def test_a_moved_folder_is_found_again_once_it_has_been_named(tmp_path):
    score(folder(tmp_path / "old/essays", ana=BOAT))
    (tmp_path / "old").rename(tmp_path / "new")
    score(tmp_path / "new/essays", corpus="essays")
    assert stale() == {"ana.txt": None}
    score(folder(tmp_path / "new/essays", ana=GATES))
    assert stored() == [("essays", "ana.txt", "Gates")]


def test_documents_whose_files_an_older_release_did_not_record(tmp_path, database):
    score(folder(tmp_path / "2023/essays", ana=BOAT, ben=RAIN, cy=RAIN))
    database.execute("MATCH (n:Document|Corpus) REMOVE n.path, n.file_hash")
    score(
        folder(
            tmp_path / "2024/essays",
            ana=GATES,
            ben=f"Then {RAIN} It was wet.".replace("Then Rain", "Snow. Rain"),
        ),
        prune=True,
    )
    assert [found[1:] for found in stored()] == [
        ("ana.txt", "Gates"),
        ("ana.txt@", "Ana"),
        ("ben.txt", "Snow."),
        ("cy.txt", "Rain"),
    ]


@pytest.mark.slow
def test_every_named_query_says_what_is_stale(tmp_path, database):
    coherence.ingest_kb(facts := write_facts(tmp_path / "f.tsv", FOUNDED))
    texts = folder(tmp_path / "d", gates=GATES, gone=GATES, edited=GATES)
    score(texts), score(folder(tmp_path / "e", plain=GATES), knowledge=False)
    coherence.query("CREATE (:Note)", write=True)
    assert set(stale().values()) == {None}
    (texts / "gone.txt").unlink()
    folder(texts, edited=RAIN, gates=GATES)
    coherence.ingest_kb(write_facts(facts, FOUNDED, ("bees", "make", "honey")))
    expected = {"gates.txt": "facts changed", "gone.txt": "file gone", "edited.txt": "file changed"}
    assert stale() == stale("compare-methods") == expected | {"plain.txt": None}
    assert stale("knowledge-bridges") == expected
    [behind] = coherence.query(named="edge-facts", params={"id": "gone.txt", "from": 0, "to": 1})
    assert behind["stale"] == "file gone"
    # As the Browser runs it.
    text, defaults = queries.named("least-coherent")
    assert sum(row["stale"] == "facts changed" for row in coherence.query(text, params=defaults)) == 3
    score(texts)
    database.execute("MATCH (e:Entity {name: 'bees'}) SET e.name = 'wasps'")
    assert stale()["gates.txt"] == "facts changed"
    database.execute("MATCH (e:Entity {name: 'wasps'}) SET e.name = 'bees'")
    assert stale() == {"gates.txt": None, "edited.txt": None, "plain.txt": None, "gone.txt": "file gone"}


def test_exports_say_what_is_stale(tmp_path, run, caplog):
    score(texts := folder(tmp_path / "d", ana=BOAT, ben=RAIN))
    (texts / "ben.txt").unlink()
    result = run("export", "--corpus", "d", "--to", "npz", "-o", tmp_path / "g.npz", "--format", "jsonl")
    assert json.loads(result.stdout)["stale"] == 1 and "file gone: 1" in result.stderr
    assert json.loads(np.load(tmp_path / "g.npz")["coherence"].tobytes())["stale"] == {"ben.txt": "file gone"}
    assert "were stale" in run("score", tmp_path / "g.npz", "--method", "entity-graph").stderr
    coherence.export(corpus="d", to="graphml", output=tmp_path / "g.graphml")
    nodes = networkx.read_graphml(tmp_path / "g.graphml").nodes.values()
    assert {(node["document"], node.get("stale")) for node in nodes} == {
        ("ana.txt", None),
        ("ben.txt", "file gone"),
    }


def test_prune_removes_what_is_gone_and_nothing_else(tmp_path, run):
    texts = folder(tmp_path / "d", ana=BOAT, ben=RAIN)
    records = [{"id": id, "text": GATES} for id in "abc"]
    write_jsonl(texts / "r.jsonl", records)
    score(texts, folder(tmp_path / "elsewhere", cy=RAIN), texts={"mine": RAIN}, corpus="c")
    score(other := folder(tmp_path / "other", dee=RAIN))
    shutil.rmtree(other)
    (texts / "ben.txt").unlink()

    def pruned():
        run("score", texts, "--corpus", "c", "--method", "entity-graph", "--prune")
        return [id for _, id, _ in stored()]

    # The line that cannot be read may be any of the records that were not met.
    (texts / "r.jsonl").write_text(json.dumps(records[0]) + '\n{"id": "b", "te')
    assert pruned() == ["a", "ana.txt", "b", "c", "cy.txt", "mine", "dee.txt"]
    assert [stale()[id] for id in "abc"] == [None, "file changed", "file changed"]
    write_jsonl(texts / "r.jsonl", records[:2])
    assert pruned() == ["a", "ana.txt", "b", "cy.txt", "mine", "dee.txt"]
    assert coherence.query("MATCH (s:Sentence|Score) WHERE NOT (s)<--(:Document) RETURN s") == []
    assert run("score", texts, "--no-store", "--prune").exit_code == 2


ANNOTATE = """
MATCH (a:Document {id: 'a'})-[:HAS_SENTENCE]->(first {index: 0}), (a)-[:HAS_SENTENCE]->(second {index: 1}),
      (a)-[:HAS_SENTENCE]->(third {index: 2}), (:Document {id: 'b'})-[:HAS_SENTENCE]->(other {index: 1}),
      (first)-[:MENTIONS]->(phrase:Phrase {text: 'Ana'})
SET first:Checked, first.key = 7, first.day = date('2020-01-02'), phrase.person = true
CREATE (note:Note {text: 'note'})-[:ABOUT {by: 'me'}]->(first), (note)-[:ABOUT]->(second), (note)-[:ABOUT]->(phrase),
       (first)-[:MENTIONS]->(:Person {text: 'person'}), (third)-[:ECHOES]->(first), (other)-[:ECHOES]->(third)
"""
ANNOTATED = """
MATCH (a)-[r]->(b) WHERE r:ABOUT|ECHOES OR b:Person
RETURN a.text AS a, type(r) AS type, r.by AS by, b.text AS b, b:Checked AS checked, b.key = 7 AS key, b.day AS day,
       b.person AS person ORDER BY a, type, b
"""


@pytest.mark.parametrize("long", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_what_the_user_added_outlasts_scoring_again(tmp_path, monkeypatch, long):
    texts = {"a": " ".join([BOAT, *story(0, 120 * long)]), "b": RAIN}
    if long:
        monkeypatch.setattr(documents, "_BATCH", 500)
    score(texts=texts)
    coherence.query(
        "CREATE CONSTRAINT mine IF NOT EXISTS FOR (n:Checked) REQUIRE n.day IS UNIQUE", write=True
    )
    try:
        coherence.query(ANNOTATE, write=True)
        before = coherence.query(ANNOTATED)
        coherence.ingest_kb(write_facts(tmp_path / "f.tsv", FOUNDED))
        score(texts=texts)
        assert coherence.query(ANNOTATED) == before and len(before) == 6
        score(texts={"a": "It was May. " + texts["a"].replace("left", "reached")})
        assert coherence.query(ANNOTATED) == [row for row in before if "left" not in row["b"]]
        assert coherence.query("MATCH (:Document)-[:HAS_SENTENCE]->(s:Checked) RETURN s.index AS i") == [
            {"i": 1}
        ]
    finally:
        coherence.query("DROP CONSTRAINT mine", write=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs bind mounts")
def test_two_folders_that_are_mounted_at_one_path_are_two_corpora(tmp_path):
    data = folder(tmp_path / "data")
    for name, text in ("class a", BOAT), ("class b", GATES), ("class a", RAIN):
        if subprocess.run(
            ["mount", "--bind", folder(tmp_path / name, ana=text), data], capture_output=True
        ).returncode:
            pytest.skip("no right to mount")
        try:
            score(data)
        finally:
            subprocess.run(["umount", data], check=True)
    assert stored() == [("data", "ana.txt", "Rain"), (f"{tmp_path.name}/class b", "ana.txt", "Gates")]
