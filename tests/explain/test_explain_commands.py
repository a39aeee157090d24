import csv
import io
import json

import docx
import pytest
import spacy
from handmade import BOAT, GATES

import coherence

GRAPH = ("--method", "entity-graph", "--no-knowledge")
STRAY = "Ana bought a boat. The boat left the harbour. Taxes rose. Ana sold the boat."


@pytest.fixture
def stray(tmp_path):
    (path := tmp_path / "stray.txt").write_text(STRAY)
    return path


def test_the_terminal_view(run, stray, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    head, *lines = run("explain", stray, *GRAPH).stdout.splitlines()
    assert head == "stray.txt: 3.333 by entity-graph"
    assert lines[0].startswith("1 of 4 sentences has no edge to an earlier one. The order is better than")
    assert lines[-5:] == [
        "  1  Ana bought a boat.",
        "  2  The boat left the harbour.",
        "! 3  Taxes rose.",
        "     ^ It shares no noun with any earlier sentence, and brings in “Taxes”.",
        "  4  Ana sold the boat.",
    ]


def test_rows_point_into_the_source_and_agree_with_score(run, stray):
    printed = run("explain", stray, "--model", "fast", "--no-knowledge", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert " ".join(STRAY[row["start"] : row["end"]] for row in rows) == STRAY
    assert rows[3]["entities"] == {"ana": 0, "boat": 1}
    [explanation] = coherence.explain(stray, model="fast", knowledge=False)
    [scored] = coherence.score(stray, model="fast", knowledge=False, store=False)
    assert [row["strength"] for row in rows] == [s.strength for s in explanation.sentences]
    assert (explanation.score, explanation.weakest) == (scored.score, scored.weakest)
    assert explanation.signature == scored.signature


@pytest.mark.parametrize("command", ["explain", "reorder"])
def test_one_bad_document_fails_the_run_and_not_the_rest(run, tmp_path, command):
    records = [{"id": "a\x1b[2J", "text": BOAT}, {"id": "one", "text": "Alone."}]
    (path := tmp_path / "c.jsonl").write_text("\n".join([*map(json.dumps, records), "{broken"]))
    result = run(command, path, *GRAPH)
    assert result.exit_code == 1
    assert "a\\x1b[2J: " in result.stdout
    assert "one: 1 sentence: coherence needs at least two." in result.stdout
    assert "1 document failed" in result.stderr


def test_csv_keeps_a_formula_as_text(run):
    result = run(
        "explain", "-", *GRAPH, "--sentence-per-line", "--format", "csv", input="=SUM(A1) ran.\nIt ended."
    )
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["text"] for row in rows] == ["'=SUM(A1) ran.", "It ended."]
    assert "It opens with “It”, and this method does not follow pronouns." in rows[1]["note"]


def test_the_report_never_replaces_an_input(run, stray):
    assert run("explain", stray, *GRAPH, "--html", stray).exit_code == 2
    assert stray.read_text() == STRAY


def test_a_report_in_the_folder_is_not_scored_by_the_next_run(stray, tmp_path):
    for _ in range(2):
        found = coherence.explain(
            tmp_path, html=tmp_path / "report.html", method="entity-graph", knowledge=False
        )
        assert [one.id for one in found] == ["stray.txt"]


def test_reorder_prints_both_scores_and_the_order(run, stray):
    [found] = coherence.reorder(stray, method="entity-graph", knowledge=False)
    assert run("reorder", stray, *GRAPH).stdout.splitlines() == [
        f"stray.txt: 3.333 before, {found.after:.3f} after, by entity-graph",
        "",
        *(f"  {index + 1}  {text}" for index, text in zip(found.order, found.sentences, strict=True)),
    ]
    assert found.order.index(2) in (0, 3)


def test_reorder_refuses_a_book():
    [found] = coherence.reorder(texts={"book": ["Go."] * 201}, method="entity-graph", knowledge=False)
    assert found.status == "error"
    assert found.reason.startswith("book: 201 sentences, and reorder takes at most 200.")


def test_facts_come_with_their_source_and_an_export_needs_no_database(database, tmp_path, monkeypatch):
    (facts := tmp_path / "firms.tsv").write_text("Bill Gates\tfounded\tMicrosoft\n")
    coherence.ingest_kb(facts)
    [fact] = coherence.explain(texts=GATES, method="reachability")[0].sentences[1].facts
    assert (fact.earlier, fact.earlier_phrase, fact.phrase) == (0, "Gates", "Microsoft")
    assert (fact.subject, fact.predicate, fact.object, fact.source) == (
        "Bill Gates",
        "founded",
        "Microsoft",
        "firms",
    )
    assert coherence.corpus_list() == []

    nlp = spacy.blank("en")
    nlp.add_pipe("coherence", config={"method": "reachability"})
    assert nlp(GATES)._.coherence_score == coherence.score(texts=GATES, method="reachability")[0].score > 0

    coherence.export(texts=GATES, to="npz", output=tmp_path / "g.npz")
    monkeypatch.setattr("coherence.db.server.connection", lambda: pytest.fail("The database was opened."))
    [bare] = coherence.explain(tmp_path / "g.npz", method="reachability")[0].sentences[1].facts
    assert (bare.subject, bare.predicate, bare.object) == ("Bill Gates", None, "Microsoft")


MIXED = "Ana bought a boat. Taxes rose. Ana sold the boat."


@pytest.mark.parametrize("name", ["a.rst", "a.tex", "a.adoc", "a.org", "a.docx"])
def test_reorder_refuses_to_write_back_a_format_of_which_it_would_lose_parts(run, tmp_path, name):
    (path := tmp_path / name).write_text(MIXED)
    if name.endswith("docx"):
        (document := docx.Document()).add_paragraph(MIXED)
        document.save(path)
    result = run("reorder", path, *GRAPH, "--format", "text")
    assert (result.exit_code, result.stdout) == (1, "") and "would lose" in result.stderr
    [found] = coherence.reorder(path, method="entity-graph", knowledge=False)
    assert found.text is None and found.order != [0, 1, 2]


@pytest.mark.parametrize(("mark", "lines"), [("# ", False), ("# ", True), ("", False)])
def test_reorder_moves_no_sentence_under_another_heading(tmp_path, mark, lines):
    text = f"{mark}Boats\n\nAna bought a boat.\n\nTaxes rose.\n\n{mark}Later\n\nThe taxes fell.\n\nAna sold the boat.\n"
    (path := tmp_path / f"a.{'md' if mark else 'txt'}").write_text(text.replace("The taxes", "Snow"))
    [found] = coherence.reorder(path, method="entity-graph", knowledge=False, sentence_per_line=lines)
    first, second = found.text.split("Later")
    assert first.startswith(f"{mark}Boats") and "bought" in first and "Taxes" in first and "sold" in second


def test_reorder_keeps_the_markdown_of_a_field():
    text = f"## Boats\n\n{MIXED}\n\n```\nsail()\n```"
    [found] = coherence.reorder(texts=[{"text": text}], method="entity-graph", knowledge=False)
    assert found.text == text.replace(MIXED, " ".join(found.sentences)) != text
