"""What the stored graph can be asked about names and pronouns."""

import networkx
import pytest
from handmade import write_facts

import coherence

TEXTS = {
    "voss": "Mira Voss left the city. She sailed north. Later Dr. Voss wrote a book.",
    "ships": "The Aurora sailed at dawn. The Borealis stayed behind.",
}
FACTS = [
    ("Mira Voss", "created", "Tolvane"),
    ("Aurora", "serves", "Norland Navy"),
    ("Borealis", "joined", "Norland Navy"),
]


def test_the_named_queries(database, tmp_path, run):
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", *FACTS))
    coherence.score(texts=TEXTS, method="entity-graph")
    assert coherence.query(named="entity-mentions", params={"entity": "Mira Voss"}) == [
        {"corpus": "texts", "id": "voss", "phrases": ["Mira Voss"], "sentences": [0, 2], "stale": None}
    ]
    assert coherence.query(named="coreference-chains") == [
        {
            "corpus": "texts",
            "id": "voss",
            "phrase": "Mira Voss",
            "sentences": [0, 1, 2],
            "pronouns": ["She"],
            "stale": None,
        }
    ]
    behind = coherence.query(named="edge-facts", params={"id": "ships", "from": 0, "to": 1})
    assert [(row["subject"], row["predicate"], row["object"]) for row in behind] == FACTS[1:]
    shown = " ".join(run("explain", "-", "--method", "entity-graph", input=TEXTS["ships"]).stdout.split())
    assert (
        "“Borealis” links back to “Aurora” by: Aurora, serves, Norland Navy; Borealis, joined, Norland Navy."
        in shown
    )


def test_pronouns_count_only_when_asked_and_are_exported(tmp_path):
    options = {"texts": "Mira Voss left the city. She sailed north.", "knowledge": False}
    plain, followed = (
        coherence.score(method="entity-graph", store=False, coreference=on, **options)[0]
        for on in (False, True)
    )
    assert (plain.score, followed.score) == (
        0,
        pytest.approx(4.5),
    ) and "coreference:yes" in followed.signature
    coherence.export(to="graphml", output=tmp_path / "g.graphml", **options)
    edges = networkx.read_graphml(tmp_path / "g.graphml").edges(data="relation")
    assert sorted(edges) == [("0", "1", "adjacent"), ("0", "1", "coreference")]
