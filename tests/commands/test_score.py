import csv
import io
import json
import math
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pandas
import pytest
from handmade import BOAT, GATES, rows_of, story, write_facts, write_jsonl, write_stories

import coherence
from coherence.models.graph_methods import EntityGraph
from coherence.options import CHOICES
from coherence.scoring import inputs

OFFLINE = ("--no-knowledge", "--no-store")
ALONE = {"knowledge": False, "store": False}
EXAMPLES = Path(__file__).parents[2] / "examples"


def counted(pattern):
    return coherence.query(f"MATCH {pattern} RETURN count(*) AS n")[0]["n"]


def test_the_worked_case_from_stdin_starts_no_database(run, tmp_path, monkeypatch):
    monkeypatch.setenv("COHERENCE_HOME", str(tmp_path / "home"))
    (row,) = rows_of(run("score", "-", "--method", "entity-graph", *OFFLINE, "--format", "jsonl", input=BOAT))
    assert "|method:entity-graph|projection:roles|distance:yes|parser:en_core_web_sm-" in row.pop("signature")
    assert row == {
        "id": "stdin",
        "status": "ok",
        "score": pytest.approx(37 / 6),
        "sentences": 3,
        "entity_edges": 3,
        "knowledge_edges": 0,
        "weakest": 1,
        "method": "entity-graph",
        "reason": None,
        "verdict": None,
        "weak_sentences": 0,
        "unjudged_sentences": 0,
        "unjudged_blocks": 0,
    }
    assert not (tmp_path / "home").exists()


def test_a_bad_document_does_not_stop_the_rest(run, tmp_path):
    path = write_jsonl(
        tmp_path / "c.jsonl",
        [{"id": "a", "text": BOAT}, {"id": "a", "text": BOAT}, {"id": "b", "text": "Only one."}],
    )
    path.write_text(path.read_text() + '{"id": broken\n' + json.dumps({"id": "z", "text": BOAT}))
    result = run("score", path, "--method", "reachability", *OFFLINE, "--format", "jsonl")
    rows = rows_of(result)
    assert result.exit_code == 1
    assert [(row["status"], row["score"]) for row in rows] == [
        ("ok", pytest.approx(math.log(19.5))),
        ("error", None),
        ("unscorable", None),
        ("error", None),
        ("ok", pytest.approx(math.log(19.5))),
    ]
    assert "repeated" in rows[1]["reason"] and "c.jsonl" in rows[3]["reason"]


def test_a_scorer_that_fails_on_one_document_spares_its_batch(monkeypatch):
    value = EntityGraph.value
    monkeypatch.setattr(EntityGraph, "value", lambda self, graph: value(self, graph) / (len(graph) - 2))
    rows = coherence.score(texts=[BOAT, GATES, BOAT], method="entity-graph", **ALONE)
    assert [row.status for row in rows] == ["ok", "error", "ok"]


@pytest.mark.parametrize(
    ("text", "sentences", "edges"),
    [
        ("", 0, 0),
        ("\t\n \n", 0, 0),
        ("The bus came late.", 1, 0),
        ("Sit down. Be quiet. Look up.", 3, 0),
        ("Hello all\n\nThe oven is cold. The oven will be mended soon.", 3, 1),
        ("The pond lay behind the\nbarn for years. The pond\ndried up in June.", 2, 1),
        ("We shopped for the trip.\n\n* maps\n* boots\n\nThe trip lasted a week.", 4, 1),
        ("Mr. Nye owed $4.25 for the stamp.Later he posted the letter.", 2, 0),
        ("The chef’s knife broke. The chef's helper laughed.", 2, 1),
        ("It snowed in May. It was a dull play.", 2, 0),
        ("The buses stopped at noon. One bus moved by evening.", 2, 1),
    ],
)
def test_small_awkward_texts(text, sentences, edges):
    (row,) = coherence.score(texts=text, model="fast", **ALONE)
    assert (row.sentences, row.entity_edges, row.status) == (
        sentences,
        edges,
        "ok" if sentences > 1 else "unscorable",
    )
    assert row.score is None if sentences < 2 else 0 < row.score < 1


def test_the_shared_cases(shared, run):
    result = run("score", shared / "cases" / "texts.jsonl", *OFFLINE, "--keep", "expect", "--format", "jsonl")
    cases = [
        json.loads(line)
        for line in (shared / "cases" / "texts.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    assert [row["status"] for row in rows_of(result)] == [case["status"] for case in cases]
    for row in rows_of(result):
        number, _, what = row["expect"].partition(" ")
        if what.startswith(("sentence", "entity edge")):
            assert row["sentences" if what[0] == "s" else "entity_edges"] == int(number.replace("no", "0")), (
                row
            )
    assert result.stderr.count("does not look like English") == 1


def test_how_a_file_was_saved_makes_no_difference(tmp_path):
    text = "The café opened in May. Its owner's dog slept there.\n\nThe café closed in June."
    saved = {
        "clean": text.encode(),
        "bom": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide": text.encode("utf-16"),
        "windows": text.replace("'", "’").encode("cp1252"),
        "wrapped": text.replace(" in ", "\nin\u00a0").replace("é", "e\u0301").encode(),
    }
    for name, content in saved.items():
        (tmp_path / f"{name}.txt").write_bytes(content)
    scores = [row.score for row in coherence.score(tmp_path, **ALONE)]
    assert scores == pytest.approx([scores[0]] * 5, abs=1e-6)


def test_text_stays_text_in_csv_and_the_terminal(run, tmp_path):
    path = write_jsonl(tmp_path / "c.jsonl", [{"id": "=1+1", "text": BOAT, "note": '\x1b[2Jred, "wet"'}])
    options = "score", path, "--method", "entity-graph", *OFFLINE, "--keep", "note"
    (row,) = csv.DictReader(io.StringIO(run(*options, "--format", "csv").stdout))
    assert (row["id"], row["note"]) == ("'=1+1", '\\x1b[2Jred, "wet"')
    assert run(*options).stdout.splitlines()[:2] == [
        "id    status  score  sentences  entity_edges  knowledge_edges  weakest  method        reason  note               verdict  weak_sentences  unjudged_sentences  unjudged_blocks",
        '=1+1  ok      6.167          3             3                0        1  entity-graph  -       \\x1b[2Jred, "wet"  -                     0                   0                0',
    ]
    run(*options, "-o", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["note"] == '\x1b[2Jred, "wet"'


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--fail-under", "6"], 0, ""),
        (["--fail-under", "7"], 3, "1 of 1 scores fell below 7"),
        (["--keep", "score"], 2, "Cannot keep 'score'"),
        (["--model", "m"], 2, "entity-graph has no model"),
        (["missing.txt"], 1, "missing.txt"),
        (["-o", "boat.txt"], 2, "would be overwritten"),
        (["-o", "nowhere/out.csv"], 1, "Cannot write"),
    ],
)
def test_exit_statuses(run, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    Path("boat.txt").write_text(BOAT)
    result = run("score", "boat.txt", "--method", "entity-graph", *OFFLINE, *arguments)
    assert (result.exit_code, Path("boat.txt").read_text()) == (status, BOAT)
    assert message in result.stderr


def test_the_api_gives_the_commands_rows_and_a_frame(run):
    rows = coherence.score(EXAMPLES, **ALONE)
    assert [asdict(row) for row in rows] == [
        row | {"kept": {}} for row in rows_of(run("score", EXAMPLES, *OFFLINE, "--format", "jsonl"))
    ]
    frame = pandas.DataFrame(rows).set_index("id")
    assert frame.score["lighthouse.txt"] > frame.score["lighthouse-shuffled.txt"]
    assert frame.weakest["bread-interrupted.txt"] in (3, 4)


def test_one_sentence_ten_times_scores_low():
    repeated, *real = coherence.score(EXAMPLES, texts=["The ferry crossed the bay at noon. " * 10], **ALONE)[
        ::-1
    ]
    assert repeated.score < min(0.2, *(row.score for row in real))


@pytest.mark.slow
def test_two_thousand_sentences_get_a_finite_score_from_every_method(tmp_path):
    coherence.export(texts={"long": story(0, 2000)}, to="npz", output=tmp_path / "g.npz", knowledge=False)
    for method in CHOICES["method"]:
        (row,) = coherence.score(
            tmp_path / "g.npz", method=method, model="fast" if method == "rgcn" else None
        )
        assert row.sentences == 2000 and math.isfinite(row.score)


@pytest.mark.slow
def test_workers_give_the_same_rows_in_order_and_store_them(database, tmp_path, monkeypatch):
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("boat", "is in", "harbour")))
    path = write_stories(tmp_path / "s.jsonl", 30)
    monkeypatch.setattr(inputs, "_BATCH_DOCUMENTS", 3)
    spread = coherence.score(path, method="reachability", jobs=2)
    assert spread == coherence.score(path, method="reachability", jobs=1, store=False)
    assert counted("(:Document)-[:SCORED]->()") == 30 and any(row.knowledge_edges for row in spread)


def test_help_imports_nothing_heavy():
    code = "import sys, coherence.cli; print(sorted({'numpy', 'neo4j', 'spacy', 'torch', 'requests'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.usefixtures("database")
class TestStoring:
    def test_the_stored_graph(self):
        coherence.score(texts={"a": BOAT}, corpus="c", method="entity-graph")
        edges = coherence.query(
            "MATCH (:Corpus {name: 'c'})-[:HAS_DOCUMENT]->(:Document {id: 'a'})-[:HAS_SENTENCE]->(a:Sentence)-[e:SHARES_ENTITY]->(b) RETURN [a.index, b.index, e.weight] AS e ORDER BY e"
        )
        assert [row["e"] for row in edges] == [[0, 1, 6], [0, 2, 6.5], [1, 2, 6]]
        assert (
            counted("()-[:NEXT]->()")
            == counted("(:Sentence)-[:MENTIONS {role: 'subject'}]->(:Phrase {text: 'Ana'})")
            == 2
        )

    def test_each_method_keeps_one_score_until_the_text_changes(self):
        for options in [
            {"method": "entity-graph"},
            {"method": "reachability"},
            {"method": "reachability", "paths": "best"},
        ] * 2:
            coherence.score(texts={"a": BOAT}, **options)
        assert (counted("(:Score)"), counted("(:Sentence)"), counted("(:Phrase)")) == (3, 3, 3)
        coherence.score(texts={"a": GATES}, method="entity-graph")
        assert (counted("(:Score)"), counted("(:Sentence)"), counted("(:Phrase {text: 'Ana'})")) == (1, 2, 0)
        coherence.score(texts={"a": "One sentence."}, method="entity-graph")
        assert (counted("(:Score)"), counted("(:Sentence)"), counted("(:CoherenceRecord)")) == (0, 1, 1)

    def test_only_what_has_changed_is_scored_again(self, database, tmp_path):
        first = coherence.score(texts=[BOAT, GATES], model="fast")
        coherence.query("MATCH (s:Score) SET s.seen = true", write=True)
        assert coherence.score(texts=[BOAT, GATES], model="fast") == first
        assert counted("(:Score {seen: true})") == 2
        coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft")))
        again = coherence.score(texts=[BOAT, GATES], model="fast")
        assert again[1].knowledge_edges == 1 and again[1].signature != first[1].signature
        assert counted("(:Score)") == 2

    def test_named_queries_and_corpus_commands(self, run, tmp_path):
        coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Bill Gates", "founded", "Microsoft")))
        coherence.score(
            texts={"boat": BOAT, "gates": GATES, "7": "Rain fell. Cats purr."},
            corpus="c",
            method="entity-graph",
        )

        def ids(name, *parameters):
            return [
                row["id"] for row in rows_of(run("query", "--named", name, *parameters, "--format", "jsonl"))
            ]

        assert ids("least-coherent", "--param", "limit=2") == ["7", "gates"]
        assert ids("unlinked-neighbours") == ids("compare-methods", "--param", "id=7") == ["7"]
        assert ids("knowledge-bridges", "--param", "corpus=c") == ["gates"]
        assert (
            run("corpus", "drop", "c").stdout
            == "corpus  documents  sentences\nc               3          7\n"
        )
        assert run("corpus", "list").stdout == "(no rows)\n"
        assert counted("(n) WHERE NOT n:CoherenceStore|CoherenceLock") == counted("(:Entity)") == 2

    def test_a_query_is_read_only_unless_asked(self, run):
        refused = run("query", "CREATE (:Note)")
        assert (refused.exit_code, counted("(:Note)")) == (1, 0) and "--write" in refused.stderr
        made = run(
            "query",
            "CREATE (n:Note {text: $t, day: date('2020-01-02')}) RETURN n",
            "--param",
            "t=1.10",
            "--write",
            "--format",
            "jsonl",
        )
        assert rows_of(made) == [
            {"n": {"labels": ["Note"], "properties": {"text": "1.10", "day": "2020-01-02"}}}
        ]

    def test_markup_and_cypher_in_a_text_are_stored_as_text(self):
        text = ["The tag <b>x</b> is text.", 'The tag says "}) DETACH DELETE n //.']
        rows = coherence.score(texts={"') //": text, "x" * 2000: BOAT}, method="entity-graph")
        assert [row.status for row in rows] == ["ok", "error"]
        assert [
            row["t"] for row in coherence.query("MATCH (s:Sentence) RETURN s.text AS t ORDER BY s.index")
        ] == text


@pytest.mark.parametrize(
    "text", ["", "One sentence.", "Der Hund ist in dem Garten. Der Hund ist sehr müde und nicht klein."]
)
def test_fail_under_passes_no_document_that_it_did_not_judge(run, tmp_path, text):
    (tmp_path / "good.txt").write_text(BOAT)
    (tmp_path / "other.txt").write_text(text, encoding="utf-8")
    gate = "score", tmp_path, "--method", "entity-graph", *OFFLINE, "--fail-under", "0"
    result = run(*gate)
    assert result.exit_code == 1 and "such as other.txt" in result.stderr
    assert run(*gate, "--allow-empty").exit_code == 0
