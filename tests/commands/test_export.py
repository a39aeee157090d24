import json
import subprocess
import sys
from importlib.util import find_spec

import networkx
import numpy as np
import py2neo
import pytest
from handmade import BOAT, GATES, story, write_facts

import coherence
from coherence.graph.exports import read_export
from coherence.models.devices import import_dgl
from coherence.options import CHOICES

needs_dgl = pytest.mark.skipif(not find_spec("dgl"), reason="DGL has no build for this Python")
TEXTS = {"boat": BOAT, "empty": "", "gates": GATES}


@pytest.fixture
def known(database, tmp_path):
    coherence.ingest_kb(
        write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft"), ("Ana", "knows", "harbour"))
    )


@pytest.mark.slow
@pytest.mark.parametrize("to", [pytest.param("dgl", marks=needs_dgl), "npz"])
def test_export_load_and_score_equals_scoring_directly(known, tmp_path, to, monkeypatch):
    direct = {method: coherence.score(texts=TEXTS, method=method, corpus="c") for method in CHOICES["method"]}
    plain = coherence.score(texts=TEXTS, knowledge=False, store=False)
    coherence.export(texts=TEXTS, to=to, output=tmp_path / "files")
    coherence.export(corpus="c", to=to, output=tmp_path / "stored")
    monkeypatch.setenv("NEO4J_PASSWORD", "so that any use of the database fails")
    for name in "files", "stored":
        assert {method: coherence.score(tmp_path / name, method=method) for method in direct} == direct
    assert coherence.score(tmp_path / "files", knowledge=False) == plain


def test_a_reordered_graph_equals_the_graph_of_the_reordered_text(known, tmp_path):
    sentences, order = (
        ["Gates left college.", "Ana saw the harbour.", "Microsoft hired Ana.", "Bill Gates smiled."],
        [2, 0, 3, 1],
    )
    coherence.export(
        texts={"a": sentences, "b": [sentences[i] for i in order]}, to="npz", output=tmp_path / "g.npz"
    )
    original, rewritten = (built.graph for built in read_export(tmp_path / "g.npz"))
    moved = original.reordered(order)
    assert moved.links == rewritten.links != ()
    assert [s[3:] for s in moved.sentences] == [s[3:] for s in rewritten.sentences]
    np.testing.assert_allclose(moved.adjacency, rewritten.adjacency, atol=1e-5)


@needs_dgl
def test_stock_dgl_opens_the_file(known, tmp_path):
    coherence.export(texts=TEXTS, to="dgl", output=tmp_path / "g.dgl")
    graphs, labels = import_dgl().load_graphs(str(tmp_path / "g.dgl"))
    about, boat = json.loads(labels["coherence"].numpy().tobytes()), graphs[0]
    assert (about["format"], about["ids"]) == (2, list(TEXTS))
    assert {name: boat.num_edges(name) for name in boat.etypes} == {
        "adjacent": 2,
        "coreference": 0,
        "entity": 3,
        "knowledge": 2,
    }
    assert boat.edges["entity"].data["weight"].tolist() == [6, 6.5, 6]
    assert [about["vocabulary"][i] for i in boat.ndata["tokens"][0]] == [
        "Ana",
        "bought",
        "a",
        "boat",
        ".",
        "",
    ]
    in_memory, vocabulary = coherence.to_dgl(texts=TEXTS)
    assert vocabulary == about["vocabulary"] and in_memory["boat"].ndata["tokens"].equal(boat.ndata["tokens"])


def test_npz_and_graphml_open_in_their_own_libraries(tmp_path):
    for to in "npz", "graphml":
        coherence.export(texts={"<\x00>": GATES, "boat": BOAT}, to=to, output=tmp_path / to, knowledge=False)
    with np.load(tmp_path / "npz") as arrays:
        assert arrays["sentence_starts"].tolist() == [0, 2, 5]
        assert (arrays["entity"].tolist(), arrays["entity_weight"].tolist()) == (
            [[2, 2, 3], [3, 4, 4]],
            [6, 6.5, 6],
        )
    graph = networkx.read_graphml(tmp_path / "graphml")
    assert graph.nodes["2"] == {"document": "boat", "index": 0, "text": "Ana bought a boat."}
    assert sorted(edge["weight"] for *_, edge in graph.edges(data=True) if edge["relation"] == "entity") == [
        6,
        6,
        6.5,
    ]


def test_py2neo_can_create_the_subgraph(known, neo4j):
    graph = py2neo.Graph(neo4j.uri, auth=(neo4j.username, neo4j.password))
    graph.create(coherence.to_py2neo(texts=TEXTS)["boat"])
    graph.service.connector.close()
    kinds = coherence.query("MATCH (:Sentence)-[r]->() RETURN type(r) AS t, count(*) AS n ORDER BY t")
    assert {row["t"]: row["n"] for row in kinds} == {
        "KNOWLEDGE": 2,
        "MENTIONS": 6,
        "NEXT": 2,
        "SHARES_ENTITY": 3,
    }


@pytest.mark.parametrize("to", [pytest.param("dgl", marks=needs_dgl), "npz"])
def test_a_cut_file_is_refused(tmp_path, run, to):
    coherence.export(texts=TEXTS, to=to, output=(path := tmp_path / f"g.{to}"), knowledge=False)
    path.write_bytes(path.read_bytes()[:400])
    result = run("score", path, "--method", "entity-graph")
    assert result.exit_code == 1 and f"g.{to} is not a whole file" in result.stderr


@pytest.mark.slow
def test_npz_trains_and_scores_without_spacy_neo4j_or_dgl(tmp_path):
    coherence.export(
        texts={str(i): story(i) for i in range(6)}, to="npz", output=tmp_path / "g.npz", knowledge=False
    )
    code = """
import sys
sys.modules.update(dict.fromkeys(["spacy", "thinc", "neo4j", "dgl", "sklearn", "scipy", "pandas", "joblib"]))
import coherence
coherence.train("g.npz", output="m", epochs=1)
print(sum(0 < row.score < 1 for row in coherence.score("g.npz", model="m")))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "6\n", done.stderr
