"""The Scorer that stays loaded, and what it must leave alone."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from handmade import BOAT, GATES, story, write_facts

import coherence
from coherence.models.load import load_model
from coherence.models.model_file import ModelFile, read_model, write_model
from coherence.options import MethodOptions

ALONE = {"knowledge": False, "store": False}


def index_files():
    return [mapped.path for mapped in psutil.Process().memory_maps() if mapped.path.endswith(".npy")]


@pytest.fixture(scope="module")
def scorer():
    with coherence.Scorer(model="fast", **ALONE) as loaded:
        yield loaded


def test_threads_get_the_rows_that_the_function_gives(scorer):
    texts = [" ".join(story(seed)) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda text: scorer.score(texts=text)[0], texts))
        told = list(pool.map(lambda text: scorer.explain(texts=text)[0].score, texts))
    expected = [row.score for row in coherence.score(texts=texts, model="fast", **ALONE)]
    assert [row.score for row in rows] == told == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("text", ["", "One only.", BOAT, 7, "word " * 6000])
def test_every_view_has_the_same_status_and_reason(scorer, text):
    views = [view(texts={"a": text})[0] for view in (scorer.score, scorer.explain, scorer.reorder)]
    assert len({(view.status, view.reason, view.signature) for view in views}) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="mapped files are listed only on Linux")
def test_new_facts_are_picked_up_and_closing_lets_go_of_them(database, tmp_path):
    before = index_files()
    with coherence.Scorer(method="entity-graph") as scorer:
        assert scorer.score(texts=GATES)[0].knowledge_edges == 0
        coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft")))
        assert scorer.score(texts=GATES)[0].knowledge_edges == 1
        assert scorer.explain(texts=GATES)[0].sentences[1].facts[0].predicate == "founded"
        coherence.kb_drop("f")
        assert scorer.score(texts=GATES)[0].knowledge_edges == 0
    assert set(index_files()) <= set(before)
    with pytest.raises(coherence.UsageError, match="closed"):
        scorer.score(texts=GATES)


def test_texts_without_ids_are_all_kept(database):
    texts = [" ".join(story(seed, 2)) for seed in range(8)]
    with coherence.Scorer(method="entity-graph", knowledge=False) as scorer, ThreadPoolExecutor(4) as pool:
        assert {row.id for [row] in pool.map(lambda text: scorer.score(texts=text), texts)} == {"1"}
    stored = coherence.query(
        "MATCH (:Document)-[:HAS_SENTENCE]->(s {index: 0})-[:NEXT]->(t) RETURN s.text + ' ' + t.text AS t"
    )
    assert sorted(row["t"] for row in stored) == sorted(texts)


def test_a_method_is_not_chosen_for_one_call(scorer):
    with pytest.raises(coherence.UsageError, match=r"Give it to Scorer\(\)"):
        scorer.score(texts=BOAT, method="grid")
    assert scorer.score(texts="Ana rows\nAna rests", sentence_per_line=True)[0].sentences == 2


def test_the_environment_and_torchs_random_state_are_left_alone(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({"sentences": story(i)}) + "\n" for i in range(4))
    )
    environment, state = dict(os.environ), torch.get_rng_state()
    coherence.score(texts=BOAT, model="fast", **ALONE)
    assert dict(os.environ) == environment
    coherence.train(path, output=tmp_path / "m", from_model="fast", epochs=1, knowledge=False)
    assert torch.equal(torch.get_rng_state(), state)


def test_an_unknown_architecture_is_refused(tmp_path):
    fast = read_model(load_model(MethodOptions(model="fast")).path)
    write_model(tmp_path / "m", ModelFile(fast.settings | {"architecture": "later"}, fast.arrays))
    with pytest.raises(coherence.InputError, match=r"architecture 'later'.*Upgrade"):
        coherence.Scorer(model=tmp_path / "m")


@pytest.mark.parametrize(("command", "count"), [("score", 20_001), ("reorder", 201)])
def test_too_many_sentences_are_refused_before_the_parser_is_loaded(command, count, tmp_path):
    records = [
        {"id": "given", "sentences": ["It rains."] * count},
        {"id": "plain", "text": "It rains. " * 2 * count},
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    line = [sys.executable, "-X", "importtime", "-m", "coherence", command, path, "--format", "jsonl"]
    done = subprocess.run(
        [*line, "--no-knowledge", "--jobs", "1", *["--no-store"] * (command == "score")],
        capture_output=True,
        text=True,
    )
    assert [json.loads(row)["reason"].partition(" sentences")[0] for row in done.stdout.splitlines()] == [
        f"given: {count:,}",
        f"plain: more than {count - 1:,}",
    ]
    assert "coherence.nlp.parser" in done.stderr and " spacy" not in done.stderr


@pytest.mark.slow
def test_each_piped_record_comes_out_before_the_next_goes_in():
    line = [
        sys.executable,
        "-m",
        "coherence",
        "score",
        "-",
        "--method",
        "entity-graph",
        "--no-knowledge",
        "--no-store",
    ]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for id in "abc":
            print(json.dumps({"id": id, "text": BOAT}), file=process.stdin, flush=True)
            assert id != "a" or process.stdout.readline().startswith("id ")
            assert process.stdout.readline().split()[:3] == [id, "ok", "6.167"]
        process.stdin.close()
        assert "signature" in process.stdout.read()
    assert process.returncode == 0


def test_reorder_keeps_paragraphs_apart_and_the_text_as_written(tmp_path, run):
    first = ["The *boat* met a mill.", "The “town” met a\nstorm.", "The mill met a [town](x.html)."]
    second = ["The boat met a horse.", "The horse met a mill."]
    (path := tmp_path / "a.md").write_text(f"# Title\n\n{' '.join(first)}\n\n{' '.join(second)}\n")
    [found] = coherence.reorder(path, method="entity-graph", knowledge=False)
    assert found.order[:3] in ([0, 2, 1], [1, 2, 0]) and sorted(found.order[3:]) == [3, 4]
    assert "The “town” met a\nstorm." in found.sentences and found.paragraphs == [0, 0, 0, 1, 1]
    moved = [(first + second)[i] for i in found.order]
    assert found.text == f"# Title\n\n{' '.join(moved[:3])}\n\n{' '.join(moved[3:])}\n"
    assert (
        run("reorder", path, "--method", "entity-graph", "--no-knowledge", "--format", "text").stdout
        == found.text
    )


FORKED = """
import multiprocessing, sys, threading
import torch
import coherence

torch.set_num_threads(2)
TEXT = "The dam burst at dawn. Within an hour the water had reached the town. " * 3
scorer = coherence.Scorer(knowledge=False, store=False, jobs=2)
expected = scorer.score(texts=TEXT)[0].score

def in_child(job):
    try:
        if job == "many":
            return len(coherence.score(texts=["Go."] * 1300, method="entity-graph", knowledge=False, store=False, jobs=2))
        return abs(scorer.score(texts=TEXT)[0].score - expected) < 1e-4
    except coherence.UsageError as error:
        return "spawn" in str(error) and "refused"

def forked(*jobs):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map_async(in_child, jobs).get(200))

def slow_texts():
    begun.set()
    done.wait()
    yield TEXT

forked("one", "many")
begun, done = threading.Event(), threading.Event()
threading.Thread(target=scorer.score, kwargs={"texts": slow_texts()}, daemon=True).start()
begun.wait()
forked("one")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.slow
def test_a_used_scorer_works_in_a_forked_child_or_says_what_to_do():
    ended = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True)
    assert ended.stdout.split() == ["True", "1300", "refused"], ended.stderr
