"""The default model as a user meets it. One set of texts is explained once, since each costs a full pass."""

from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from handmade import BOAT, rows_of, story, write_jsonl, write_stories

import coherence
from coherence.models import load

EXAMPLES = Path(__file__).parents[2] / "examples"
WRONG_NAME = EXAMPLES.parent / "docs" / "wrong-name"
ALONE = {"knowledge": False, "store": False}
BEES = [
    "A honeybee colony has a single queen and thousands of workers.",
    "The queen lays all of the eggs, while the workers gather food and defend the hive.",
    "In spring the colony grows so quickly that the hive becomes crowded.",
    "Half of the bees then leave with the queen to find a new home.",
    "Those that stay behind raise a new queen to replace her.",
]
BRIDGE = (
    "The old bridge was closed in March after inspectors found cracks in two of its piers. "
    "While it is closed, drivers face a detour of nine miles. The council hopes to reopen the bridge by the winter."
)
TEXTS = {
    "sound": " ".join(BEES),
    "stray": " ".join([*BEES[:2], "The airline will refund all tickets bought before June.", *BEES[2:]]),
    "repeat": " ".join(
        [*BEES[:4], "During spring the colony expands so fast that the hive gets crowded.", BEES[4]]
    ),
    "garbled": " ".join(
        [*BEES[:2], "In spring the colony grows so the of quickly hive that the.", *BEES[3:]]
    ),
    "sections": f"Bees\n\n{' '.join(BEES)}\n\nRoadworks\n\n{BRIDGE}",
    "loop": f"{BEES[0]} " + "The bees are very busy and they like to work. " * 5,
    "nonsense": (
        "The velvet theorem drank a patient staircase before breakfast. Its elbows therefore legislate the "
        "soup of forgotten bicycles. Every loyal triangle has married the weather since Tuesday. "
        "This explains why the orchestra of spoons is taller than justice."
    ),
    "german": "Der Zug ist ohne uns abgefahren. Wir sind dann mit dem Taxi in die Stadt gefahren.",
}


@pytest.fixture(scope="module")
def explained():
    return {one.id: one for one in coherence.explain(texts=TEXTS, knowledge=False)}


def marks(explanation):
    return [(sentence.index, sentence.fault) for sentence in explanation.sentences if sentence.weak]


@pytest.mark.parametrize(("fault", "index"), [("stray", 2), ("repeat", 4), ("garbled", 2)])
def test_one_fault_gets_one_mark_by_its_name(explained, fault, index):
    assert marks(explained[fault]) == [(index, fault)]
    assert explained[fault].verdict != "sound" and explained[fault].score < explained["sound"].score


def test_a_repeat_quotes_what_it_repeats(explained):
    assert "“In spring the colony grows so quickly…”" in explained["repeat"].sentences[4].note


def test_verdicts(explained):
    names = "sound", "sections", "loop", "nonsense", "german"
    assert [explained[name].verdict for name in names] == ["sound", "sound", "broken", "broken", None]
    assert marks(explained["sections"]) == marks(explained["german"]) == []
    assert [sentence.paragraph for sentence in explained["sections"].sentences] == [
        0,
        1,
        1,
        1,
        1,
        1,
        2,
        3,
        3,
        3,
    ]


def test_the_sound_examples_are_sound():
    readme = "The dam burst at dawn. Within an hour the water had reached the town."
    rows = coherence.score(EXAMPLES, texts={"readme": readme}, **ALONE)
    assert {row.id for row in rows if row.verdict == "sound"} == {"evolution.txt", "lighthouse.txt", "readme"}


@pytest.mark.slow
def test_score_agrees_with_explain_fresh_and_from_the_store(explained, database):
    texts = {name: TEXTS[name] for name in ("stray", "german")}
    fresh, stored = (coherence.score(texts=texts, knowledge=False, model="careful") for _ in range(2))
    assert fresh == stored
    for row in fresh:
        told = explained[row.id]
        assert (row.verdict, row.weak_sentences, row.reason) == (told.verdict, len(marks(told)), told.reason)
        assert (row.score, row.signature) == (pytest.approx(told.score, abs=1e-4), told.signature)


@pytest.mark.slow
def test_a_new_heading_is_scored_again_and_other_scores_stay(database, tmp_path):
    (path := tmp_path / "a.md").write_text(f"{TEXTS['sound']}\n\n{BRIDGE}")
    coherence.score(path, knowledge=False, method="entity-graph")
    [before] = coherence.score(path, knowledge=False)
    path.write_text(f"{TEXTS['sound']}\n\n# Roadworks\n\n{BRIDGE}")
    [after] = coherence.score(path, knowledge=False)
    assert before.score != after.score == coherence.score(path, **ALONE)[0].score
    assert coherence.query("MATCH (s:Score) RETURN count(s) AS n") == [{"n": 2}]
    coherence.export(corpus=coherence.corpus_list()[0].corpus, to="npz", output=tmp_path / "g.npz")
    assert coherence.score(tmp_path / "g.npz")[0].score == after.score


def test_fast_gives_the_scores_that_it_always_gave():
    rows = coherence.score(EXAMPLES, model="fast", **ALONE)
    assert [row.score for row in rows] == pytest.approx([0.281798, 0.395547, 0.25443, 0.499199], abs=1e-5)
    assert "|model:5e7697631d03|" in rows[0].signature and {row.verdict for row in rows} == {None}


def test_a_kept_field_named_like_a_new_one_keeps_its_value(run, tmp_path):
    path = write_jsonl(tmp_path / "c.jsonl", [{"text": BOAT, "verdict": "guilty"}])
    options = "--method", "entity-graph", "--no-knowledge", "--no-store", "--format", "jsonl"
    assert rows_of(run("score", path, "--keep", "verdict", *options))[0]["verdict"] == "guilty"


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(
            {"backend": "dgl"}, marks=pytest.mark.skipif(not find_spec("dgl"), reason="no DGL here")
        ),
        pytest.param(
            {"device": "cuda"}, marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_where_it_runs_changes_no_score(explained, options):
    [row] = coherence.score(texts=TEXTS["stray"], **ALONE, **options)
    assert row.score == pytest.approx(explained["stray"].score, abs=1e-3)


@pytest.mark.slow
def test_a_name_that_the_base_puts_elsewhere_is_marked_and_can_be_queried(database):
    wrong = (WRONG_NAME / "curie.txt").read_text()
    texts = {
        "wrong": wrong,
        "right": wrong.replace("Lisbon", "Warsaw"),
        "unknown": wrong.replace("Lisbon", "Lodz"),
    }
    with coherence.Scorer() as scorer:
        before = {one.id: one for one in scorer.explain(texts=texts)}
        coherence.ingest_kb(WRONG_NAME / "facts.csv")
        after = {one.id: one for one in scorer.explain(texts=texts)}
        scorer.score(texts=texts)
    assert [marks(one) for one in before.values()] == [[], [], []]
    assert [marks(one) for one in after.values()] == [[(0, "name")], [], []]
    note = after["wrong"].sentences[0].note
    assert note == "Nothing ties 'Lisbon' to this text. Your base has: Marie Curie, born in, Warsaw."
    assert after["wrong"].score < before["wrong"].score
    assert all(after[id].score > before[id].score - 0.02 for id in ("right", "unknown"))
    assert [(row["id"], row["name"]) for row in coherence.query(named="misfit-names")] == [
        ("wrong", "Lisbon")
    ]


@pytest.mark.slow
def test_evaluate_faults(run, tmp_path):
    texts = {"bees": TEXTS["sound"], "bridge": BRIDGE}
    path = write_jsonl(tmp_path / "c.jsonl", ({"id": id, "text": text} for id, text in texts.items()))
    result = run(
        "evaluate",
        "faults",
        path,
        "--model",
        "standard",
        "--model",
        "fast",
        "--no-knowledge",
        "--format",
        "jsonl",
    )
    rows = {(row["method"], row["fault"]): row for row in rows_of(result)}
    assert (rows["standard", "none"]["passages"], rows["standard", "none"]["false_marks"]) == (1, 0)
    assert [rows["standard", "stray"][name] for name in ("alone", "named", "auc")] == [100, 100, 1]
    assert not rows["fast", "all"]["named"] and rows["fast", "all"]["sound"] is None


@pytest.mark.slow
def test_the_default_model_is_given_fewer_shuffles_of_a_long_text(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "_WORD_BUDGET", 60)
    path = write_stories(tmp_path / "s.jsonl", 1, size=5)

    def tried(task, **options):
        [row] = coherence.evaluate(task, path, knowledge=False, shuffles=4, **options)
        return row.wins + row.ties + row.losses

    assert [tried("shuffle"), tried("shuffle", exhaustive=True), tried("shuffle", model="fast")] == [2, 4, 4]
    assert tried("insertion") == 1


@pytest.mark.slow
def test_adapting_to_texts_finds_their_faults_better(tmp_path):
    path = write_stories(tmp_path / "s.jsonl", 30, size=4)
    dev = write_jsonl(tmp_path / "d.jsonl", ({"sentences": story(seed, 4)} for seed in range(100, 110)))
    trained = coherence.train(path, dev=dev, from_model="standard", output=tmp_path / "m", knowledge=False)
    assert trained.epoch > 0 and trained.measure == "accuracy"
    assert trained.dev_accuracy == trained.after > trained.before
    before, after = (coherence.score(texts=BOAT, model=model, **ALONE)[0] for model in (None, tmp_path / "m"))
    assert after.score != before.score and after.verdict


@pytest.fixture
def rated(tmp_path):
    """These raters like a text for something that no shipped model cares about."""
    records = (
        {
            "id": f"{group}-{stars}",
            "topic": group,
            "stars": stars,
            "sentences": [*story(9 * group + stars, 2), end],
        }
        for group in range(10)
        for stars, end in enumerate(["Then the day ended.", "Hooray for that!"])
    )
    return write_jsonl(tmp_path / "rated.jsonl", records)


@pytest.mark.slow
def test_ratings_are_learned_and_reported_on_held_out_groups(run, rated, tmp_path):
    options = "--rating-field", "stars", "--group-field", "topic", "--no-knowledge", "--format", "jsonl"
    [row] = rows_of(run("train", rated, "--from", "standard", "-o", tmp_path / "m", *options))
    assert (row["measure"], row["examples"], row["after"]) == ("spearman", 16, pytest.approx(1))
    assert row["before"] < 1
    ours, theirs = (
        coherence.score(texts=TEXTS["stray"], model=m, **ALONE)[0] for m in (None, tmp_path / "m")
    )
    assert ours.score != theirs.score and (ours.verdict, ours.weak_sentences) == (theirs.verdict, 1)


@pytest.mark.slow
def test_fast_learns_ratings_too(rated, tmp_path):
    options = {"rating_field": "stars", "group_field": "topic", "epochs": 10, "learning_rate": 0.002}
    trained = coherence.train(rated, from_model="fast", output=tmp_path / "m", knowledge=False, **options)
    assert trained.after == pytest.approx(1) and trained.before is not None


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--rating-field", "marks"], 1, "no number in 'marks'"),
        (["--rating-field", "stars", "--group-field", "author"], 1, "no field 'author'"),
        (["--rating-field", "stars", "--group-field", "stars"], 1, "ratings that differ within a group"),
        (["--group-field", "topic"], 2, "--rating-field"),
        (["--from", "best"], 1, "Name standard, careful or fast"),
        (["--from", "standard", "--method", "grid"], 2, "Leave out --from"),
    ],
)
def test_wrong_training_options(run, rated, tmp_path, options, status, message):
    result = run("train", rated, "-o", tmp_path / "m", "--no-knowledge", *options)
    assert result.exit_code == status and message in result.stderr


def test_ratings_are_not_passed_over_in_silence(run, tmp_path):
    path = write_jsonl(tmp_path / "c.jsonl", ({"sentences": story(i), "rating": i} for i in range(6)))
    result = run("train", path, "--method", "grid", "-o", tmp_path / "m", "--no-knowledge")
    assert "If 'rating' holds ratings, add --rating-field" in result.stderr
