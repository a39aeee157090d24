"""What earlier releases stored must open whole. The samples are never remade."""

import json
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import coherence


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


def test_the_database_opens_whole(sample, monkeypatch):
    folder, scores = sample
    monkeypatch.setenv("COHERENCE_HOME", str(folder / "home"))
    try:
        assert coherence.kb_list() == [coherence.Source(source="facts", facts=1, aliases=1)]
        assert coherence.kb_lookup("Gates", "MSFT").facts[0].predicate == "created"
        stored = coherence.query(named="compare-methods")
        assert [row["score"] for row in stored] == pytest.approx(scores["reachability"])
        assert len(coherence.query(named="edge-facts", params={"id": "gates", "from": 0, "to": 1})) == 1
        coherence.export(corpus="sample", to="npz", output=folder / "again.npz")
        assert coherence.score(folder / "again.npz") == coherence.score(folder / "graphs.npz")
    finally:
        coherence.db_stop()
