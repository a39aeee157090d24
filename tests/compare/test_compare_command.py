import csv
import io

import docx
import lxml.html
import pytest
from handmade import BOAT, rows_of, story, write_jsonl

import coherence
from coherence.compare.run import compare_drafts, compare_systems
from coherence.readers import Passage

QUICK = ["--method", "entity-graph", "--no-knowledge"]
OPTIONS = {"method": "entity-graph", "knowledge": False}
GOOD = {f"s{i}": story(i, 4) for i in range(7)}
BAD = {id: sentences[::2] + sentences[1::2] for id, sentences in GOOD.items()}
HOSTILE = "<script>alert(1)</script>\x1b[2J"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(texts, **fields):
    return [{"id": id, "sentences": sentences, **fields} for id, sentences in texts.items()]


def test_files_pair_by_id_and_gate_a_release(run, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", records(GOOD))
    write_jsonl(tmp_path / "b.jsonl", records(BAD | {HOSTILE: [HOSTILE]})[::-1])
    result = run("compare", "a.jsonl", "b.jsonl", *QUICK, "--fail-if-worse", "--html", "page.html")
    assert result.exit_code == 3 and "b.jsonl is less coherent than a.jsonl" in result.stdout
    assert "unscorable  1 sentence" in result.stdout and "\x1b" not in result.output
    page = lxml.html.parse("page.html")
    assert page.xpath("//meta[@name='generator']/@content") == ["coherence"] and not page.xpath("//script")
    assert "<script>" in page.getroot().text_content() and len(page.xpath("//circle")) == 2
    result = run(
        "compare", "a.jsonl", "b.jsonl", *QUICK, "--fail-if-worse", "--baseline", "b.jsonl", "--format", "csv"
    )
    first, second = csv.DictReader(io.StringIO(result.stdout))
    assert (result.exit_code, first["unscorable"], second["wins"], second["missing"]) == (0, "1", "7", "1")


def test_a_field_names_the_system_and_no_record_is_lost(run, tmp_path):
    rows = [*records(GOOD, model="a"), *records(BAD, model=7), {"id": "x", "text": BOAT}, {"text": 5}]
    result = run(
        "compare", write_jsonl(tmp_path / "all.jsonl", rows), "--by", "Model", *QUICK, "--format", "jsonl"
    )
    found = [(row["name"], row["documents"], row["losses"], row["failed"]) for row in rows_of(result)]
    assert found == [("a", 7, None, 0), ("7", 7, 7, 0), ("(no Model)", 0, None, 2)]
    assert result.exit_code == 1 and "x has no 'Model'" in result.stderr


def test_items_pair_by_a_field():
    items = [
        Passage(f"{name}{i}", "c", " ".join(sentences), fields={"system": name, "prompt": kind(i)})
        for name, texts, kind in (("a", GOOD, str), ("b", BAD, float))
        for i, sentences in enumerate(texts.values())
    ]
    with coherence.Scorer(**OPTIONS) as scorer:
        assert [compare_systems(scorer, items, "system", by)[1].pairs for by in ("prompt", None)] == [7, 0]


def test_folders_pair_by_file_name(tmp_path):
    for name, text in ("a", BOAT), ("b", "Ana bought a boat. Snow fell."):
        (tmp_path / name).mkdir()
        (tmp_path / name / "one.txt").write_text(text)
    _, second = coherence.compare("a", "b", **OPTIONS)
    assert [pair.id for pair in second.differing] == ["one.txt"] and second.faults == {"weak": 1}


def test_two_texts_are_drafts_whatever_their_formats(run, tmp_path):
    (tmp_path / "old.md").write_text(
        "# Boats\n\n" + BOAT.replace("boat. The", "boat.\nSnow fell on Oslo.\nThe")
    )
    word = docx.Document()
    word.add_paragraph(BOAT)
    word.save("new.docx")
    result = run("compare", "old.md", "new.docx", *QUICK, "--fail-if-worse", "--html", "page.html")
    assert (
        result.exit_code == 0 and "old.md:4: fixed: weak (removed)\n    Snow fell on Oslo." in result.stdout
    )
    assert lxml.html.parse("page.html").xpath("//del/text()") == ["Snow fell on Oslo."]
    result = run("compare", "new.docx", "old.md", *QUICK, "--fail-if-worse", "--format", "jsonl")
    assert (result.exit_code, rows_of(result)[0]["new"]) == (3, 1)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["a.jsonl"], 2, "Give two drafts"),
        (["a.jsonl", "--by", "nope"], 2, "Give --by one of: model."),
        (["a.jsonl", "--by", "model"], 2, "1 distinct value"),
        (["a.jsonl", "a.jsonl", "--pair-by", "nope"], 2, "Give --pair-by one of: model."),
        (["a.jsonl", "a.jsonl", "--baseline", "b"], 2, "Give --baseline one of: a.jsonl"),
        (["a.jsonl", "a.jsonl", "--html", "a.jsonl"], 2, "also an input"),
        (["a.jsonl", "absent"], 1, "absent does not exist"),
        (["a.jsonl", "a.jsonl", "--fail-if-worse"], 1, "Nothing could be compared"),
    ],
)
def test_what_cannot_be_compared(run, tmp_path, arguments, status, said):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "", "model": "m"}])
    result = run("compare", *arguments, *QUICK)
    assert result.exit_code == status and said in result.stderr


def test_fail_under_does_not_pass_on_empty_texts(run, tmp_path):
    result = run(
        "score", write_jsonl(tmp_path / "a.jsonl", [{"text": ""}]), *QUICK, "--no-store", "--fail-under", 0
    )
    assert result.exit_code == 1 and "No document could be scored" in result.stderr


GERMAN = "Der Hund ist in dem Garten. Der Hund ist sehr müde und der Garten ist nicht klein."


def test_outputs_that_cannot_be_judged_are_no_evidence(run, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", records(BAD))
    write_jsonl(tmp_path / "b.jsonl", [{"id": id, "text": GERMAN} for id in BAD])
    result = run("compare", "a.jsonl", "b.jsonl", *QUICK, "--fail-if-worse")
    assert result.exit_code == 3 and "more coherent" not in result.stdout and "English" in result.stdout
    drafts = "Rain fell. Cats purr.", GERMAN
    assert [coherence.compare(texts=drafts[::step], **OPTIONS)[0].worse for step in (1, -1)] == [True, None]


def test_systems_that_share_one_id_do_not_pass(run, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", records(GOOD))
    write_jsonl(
        tmp_path / "b.jsonl", records({id.replace("s", "t", id != "s0"): text for id, text in GOOD.items()})
    )
    result = run("compare", "a.jsonl", "b.jsonl", *QUICK, "--fail-if-worse")
    assert result.exit_code == 1 and "share only 1 of their ids" in result.stderr


def test_files_of_one_output_a_line_are_not_taken_for_drafts(run, tmp_path):
    lines = [" ".join(text) for text in GOOD.values()]
    (tmp_path / "a.txt").write_text("\n".join(lines) + "\n")
    (tmp_path / "b.txt").write_text("\n".join([lines[0], "", *lines[2:]]))
    refused = run("compare", "a.txt", "b.txt", *QUICK)
    assert refused.exit_code == 2 and "--document-per-line" in refused.stderr
    _, row = coherence.compare("a.txt", "b.txt", document_per_line=True, **OPTIONS)
    assert (row.ties, [(output.id, output.status) for output in row.left_out]) == (6, [("2", "unscorable")])
    assert "Marks:" in run("compare", "a.txt", "b.txt", *QUICK, "--no-document-per-line").stdout
    (tmp_path / "a.txt").write_text("\n\n".join(lines))
    assert "Marks:" in run("compare", "a.txt", "a.txt", *QUICK).stdout


MILL = [
    "The mill on the river ground wheat for three villages.",
    "Farmers brought their grain to it by cart every autumn.",
    "The miller weighed each sack before he poured it between the stones.",
    "He kept a tenth of the flour as his fee.",
    "The rest went home with the farmers that same evening.",
    "When the railway came, cheaper flour arrived from the city.",
    "Within ten years the mill had closed.",
]
STRAY, WORSE = (
    "Our office laptops need a longer password.",
    "Penguins huddle in Antarctica to survive blizzards.",
)
GARBLED = {
    1: "Grain their to farmers cart autumn it by every brought.",
    3: "Tenth he flour a the of his as fee kept.",
    5: "Came the cheaper when from railway city flour the arrived.",
}


@pytest.fixture
def scorer():
    with coherence.Scorer(knowledge=False) as opened:
        yield opened


@pytest.mark.slow
def test_an_untouched_fault_is_not_fixed_by_a_worse_one():
    def garbled(*places):
        return [GARBLED[i] if i in places else text for i, text in enumerate(MILL)]

    def counts(before, after):
        drafts = [Passage("a", "c", " ".join(before)), Passage("b", "c", " ".join(after))]
        with coherence.Scorer(knowledge=False) as scorer:
            row = compare_drafts(scorer, drafts)
        return row.fixed, row.new, row.remaining

    one, two = [*MILL[:3], STRAY, *MILL[3:]], [*MILL[:3], WORSE, STRAY, *MILL[3:]]
    assert [counts(one, two), counts(two, one)] == [(0, 1, 1), (1, 0, 1)]
    assert counts(garbled(1, 5), garbled(1, 3, 5))[:2] == (0, 1)


def test_batches_pair_by_the_callers_id_and_not_the_services(tmp_path):
    for name, step in ("a", 1), ("b", -1):
        rows = [{"id": f"{name}-{id}", "custom_id": id, "sentences": text} for id, text in GOOD.items()]
        write_jsonl(tmp_path / f"{name}.jsonl", rows[::step])
    assert coherence.compare("a.jsonl", "b.jsonl", **OPTIONS)[1].ties == len(GOOD)
