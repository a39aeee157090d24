import pytest
from handmade import NOUNS, document, linker, story, write_facts

import coherence
from coherence.db import documents
from coherence.db.database import Database
from coherence.errors import DatabaseError
from coherence.graph import WINDOW
from coherence.graph.exports import read_export

NODES = "MATCH (n) WHERE NOT n:CoherenceStore RETURN labels(n) AS a, properties(n) AS b"
EDGES = (
    "MATCH (a)-[e]->(b) RETURN properties(a) AS a, type(e) AS type, properties(e) AS e, properties(b) AS b"
)


def everything():
    def plain(value):
        return (
            value if isinstance(value, str) else sorted(value.items() if isinstance(value, dict) else value)
        )

    return sorted(
        str(list(map(plain, row.values()))) for query in (NODES, EDGES) for row in coherence.query(query)
    )


def score(sentences, method="entity-graph"):
    return coherence.score(texts={"long": sentences}, corpus="c", method=method)


@pytest.fixture
def facts(database, tmp_path):
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("boat", "lies in", "harbour")))
    return everything()


def test_links_beyond_the_window_are_left_out_and_the_edges_stay_the_same():
    places = {
        0: "Ana",
        WINDOW: "Bergen",
        WINDOW + 1: "Cork",
        3 * WINDOW + 7: "Delft",
        2 * WINDOW + 9: "Essen",
    }
    text = document(*([(places.get(i, NOUNS[i % 5]), 1 + i % 3)] for i in range(3 * WINDOW + 8)))
    linking = linker(
        ("Ana", "Bergen"), ("Ana", "Cork"), ("Ana", "Delft"), ("Delft", "Essen"), ("boat", "Delft")
    )
    whole, near = linking.link(text), linking.link(text, as_written=True)
    assert {link[:2] for link in set(whole.links) - set(near.links) if not link.via} == {
        ("ana", "cork"),
        ("ana", "delft"),
    }
    assert set(near.links) < set(whole.links)
    for ours, theirs in zip(near.knowledge_edges(), whole.knowledge_edges(), strict=True):
        assert ours == pytest.approx(theirs)


@pytest.mark.slow
def test_a_graph_written_in_batches_equals_one_written_at_once_and_leaves_nothing_behind(facts, monkeypatch):
    score(story(0, 105))
    at_once = everything()
    assert any("MATCHES" in row for row in at_once)
    monkeypatch.setattr(documents, "_BATCH", 700)
    score(story(1, 105))
    score(story(0, 105))
    assert everything() == at_once
    score(story(0, 105), "reachability")
    assert len(everything()) == len(at_once) + 2
    coherence.corpus_drop("c")
    assert everything() == facts


@pytest.mark.slow
def test_a_write_that_is_cut_short_leaves_the_old_graph_and_the_next_run_tidies_up(facts, monkeypatch):
    monkeypatch.setattr(documents, "_BATCH", 50)
    score(story(1, 30))
    wanted = everything()
    score(story(0, 30))
    sentences = "MATCH (s:Sentence) RETURN s.text AS text ORDER BY s.index"
    write = Database.write

    def cut(database, name, /, **parameters):
        if name == "batched/knowledge_edges":
            raise DatabaseError("cut")
        return write(database, name, **parameters)

    with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="cut"):
        patch.setattr(Database, "write", cut)
        score(story(1, 30))
    assert [row["text"] for row in coherence.query(sentences)] == story(0, 30)
    score(story(1, 30))
    assert everything() == wanted


@pytest.mark.slow
def test_a_long_stored_graph_is_exported_with_the_links_that_its_text_would_give(database, tmp_path):
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft")))
    texts = {"long": ["Gates left college.", *["It rained."] * 2 * WINDOW, "Microsoft grew."]}
    coherence.score(texts=texts, corpus="c", method="entity-graph")
    coherence.export(corpus="c", to="npz", output=tmp_path / "stored.npz")
    coherence.export(texts=texts, to="npz", output=tmp_path / "fresh.npz")
    [stored], [fresh] = (read_export(tmp_path / f"{name}.npz") for name in ("stored", "fresh"))
    assert stored.graph.links == fresh.graph.links != ()
