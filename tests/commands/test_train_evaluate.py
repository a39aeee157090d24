import json

import numpy as np
import pytest
from handmade import BOAT, NOUNS, rows_of, story, write_jsonl, write_stories
from safetensors.numpy import save_file

import coherence
from coherence.models.model_file import read_model
from coherence.training import trainer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    coherence.export(
        write_stories(folder / "s.jsonl", 20), to="npz", output=folder / "s.npz", knowledge=False
    )
    words, rng = [*NOUNS, "Once", "Then", "a", "the"], np.random.default_rng(0)
    lines = [f"{word} {' '.join(map(str, rng.normal(size=20).round(3)))}" for word in words]
    (folder / "words.txt").write_text("\n".join([f"{len(words)} 20", *lines]))
    return folder


def paper(folder):
    return {"architecture": "paper", "vectors": folder / "words.txt", "learning_rate": 0.001, "epochs": 2}


@pytest.mark.parametrize("kind", ["grid", "paper", "edge-aware"])
@pytest.mark.slow
def test_training_learns_the_order(folder, tmp_path, kind):
    options = {"grid": {"method": "grid"}, "paper": paper(folder), "edge-aware": {"epochs": 3}}[kind]
    trained = coherence.train(folder / "s.npz", output=tmp_path / "m", **options)
    unseen = write_jsonl(tmp_path / "t.jsonl", ({"id": i, "sentences": story(i)} for i in range(100, 110)))
    (row,) = coherence.evaluate("shuffle", unseen, model=tmp_path / "m", knowledge=False)
    assert (trained.examples, row.wins + row.ties + row.losses) == (18, 200)
    assert row.accuracy > 70
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "t.jsonl"]


@pytest.mark.slow
def test_the_default_model_and_a_file_each_get_a_row(folder, tmp_path):
    coherence.train(folder / "s.npz", output=tmp_path / "mine.safetensors", **paper(folder) | {"epochs": 1})
    options = {"method": "rgcn", "model": tmp_path / "mine.safetensors", "knowledge": False, "shuffles": 1}
    rows = coherence.evaluate("shuffle", write_stories(tmp_path / "t.jsonl", 1, size=3), **options)
    assert len({row.method for row in rows}) == len({row.signature for row in rows}) == 2


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_model(folder, tmp_path, monkeypatch):
    coherence.train(folder / "s.npz", output=tmp_path / "whole", **paper(folder))
    step, steps = trainer.Trainer._update, []

    def stopping(self, *arguments):
        steps.append(self.step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        step(self, *arguments)

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(trainer.Trainer, "_update", stopping)
    with pytest.raises(KeyboardInterrupt):
        coherence.train(folder / "s.npz", output=tmp_path / "resumed", **paper(folder))
    coherence.train(folder / "s.npz", output=tmp_path / "resumed", **paper(folder))
    assert steps == [0, 1, 2, 3, 4, 5, 5, 6, 7]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.fixture
def pairs(tmp_path):
    records = (
        {"better_sentences": story(i), "better": "", "worse": " ".join(story(i)[::-2])} for i in range(12)
    )
    return write_jsonl(tmp_path / "pairs.jsonl", records)


@pytest.mark.parametrize("kind", ["grid", "paper"])
@pytest.mark.slow
def test_training_on_rated_pairs_and_the_baseline_row(folder, pairs, tmp_path, kind):
    options = paper(folder) if kind == "paper" else {"method": "grid"}
    coherence.train(pairs, output=tmp_path / "m", without="entity", knowledge=False, **options)
    model, baseline = coherence.evaluate("pairs", pairs, model=tmp_path / "m", knowledge=False)
    assert (model.wins, baseline.method, baseline.wins) == (12, "sentence-count", 12)
    assert read_model(tmp_path / "m").settings.get("relations", ["adjacent"]) == ["adjacent"]


def test_shuffle_counts_ties_and_uses_a_corpus_own_orders(tmp_path, run):
    sentences = [f"{part.strip()}." for part in BOAT.split(".")[:3]]
    path = write_jsonl(
        tmp_path / "c.jsonl",
        [
            {"id": "a", "sentences": sentences, "permutations": [[2, 1, 0], [1, 0, 2]]},
            {"id": "b", "text": "One."},
        ],
    )

    def outcome(task, *options):
        common = "--method", "entity-graph", "--no-knowledge", "--format", "jsonl"
        (row,) = rows_of(run("evaluate", task, path, *common, *options))
        return row["wins"], row["ties"], row["losses"], row["skipped"]

    # The two sentences about Ana tie most strongly, so any order that joins them beats the original.
    assert outcome("shuffle") == (0, 1, 4, 1)
    assert outcome("shuffle", "--fix-first") == outcome("shuffle", "--block", 2) == (0, 0, 1, 1)
    assert outcome("shuffle", "--permutations") == (0, 1, 1, 1)
    assert outcome("insertion") == (0, 0, 3, 1)


def test_several_methods_by_length_with_a_plot(tmp_path):
    path = write_jsonl(
        tmp_path / "c.jsonl", ({"id": i, "sentences": story(i, 4 + i % 2 * 4)} for i in range(8))
    )
    rows = coherence.evaluate(
        "shuffle", path, method=["entity-graph", "grid"], knowledge=False, plot=tmp_path / "p.png"
    )
    assert [(row.length, row.documents, row.p_value is None) for row in rows] == [
        ("all", 8, True),
        ("all", 8, False),
        ("2-5", 4, True),
        ("2-5", 4, False),
        ("6-10", 4, True),
        ("6-10", 4, False),
    ]
    assert all(row.low <= row.accuracy <= row.high for row in rows)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_ratings(tmp_path, run):
    records = (
        {"id": f"{g}{n}", "group": g, "sentences": story(n, n), "stars": str(n)}
        for g in "ab"
        for n in (2, 3, 4)
    )
    options = (
        "evaluate",
        "ratings",
        write_jsonl(tmp_path / "r.jsonl", records),
        "--method",
        "entity-graph",
        "--no-knowledge",
    )
    rows = rows_of(run(*options, "--rating-field", "stars", "--format", "jsonl"))
    assert [(row["method"], row["group_spearman"], row["kendall"]) for row in rows] == [
        ("entity-graph", pytest.approx(1), pytest.approx(1)),
        ("sentence-count", pytest.approx(1), pytest.approx(1)),
    ]
    assert "--rating-field" in run(*options).stderr


def test_bad_model_files_are_refused(tmp_path, run):
    (tmp_path / "pickle").write_bytes(b"\x80\x04K\x01.")
    save_file(
        {"weights": np.zeros(1)},
        tmp_path / "newer",
        {"coherence": json.dumps({"format": 2, "method": "grid"})},
    )
    save_file(
        {"other": np.zeros(1)},
        tmp_path / "partial",
        {"coherence": json.dumps({"format": 2, "architecture": "edge-aware", "relations": [], "shape": {}})},
    )
    for name, cause in (
        ("partial", "is damaged"),
        ("pickle", "not a whole coherence model"),
        ("newer", "Upgrade"),
        ("absent", "no such model"),
    ):
        result = run("score", "-", "--model", tmp_path / name, "--no-knowledge", "--no-store", input=BOAT)
        assert result.exit_code == 1 and name in result.stderr and cause in result.stderr
