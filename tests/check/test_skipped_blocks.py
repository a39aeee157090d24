"""A text that is mostly tables or code blocks has no verdict, and its prose is still judged."""

import pytest

import coherence

OPENING = "The library will close on Monday while the roof is repaired. The work will take one day."
SOUND = f"{OPENING} Books that are due that day can be returned on Tuesday without a fine."
FAULTY = f"{OPENING} Penguins moult once a year, and cannot swim until their feathers grow back."
ROW = "| The north branch | It opens at nine and closes at five |\n"
PLAIN = {"knowledge": False, "store": False}


def with_table(prose, rows):
    return f"{prose}\n\n| Branch | Hours |\n|---|---|\n{ROW * rows}"


def test_blocks_are_counted_and_cost_only_the_verdict():
    code = "```\n" + "total+=prices[i]*counts[i];\n" * 40 + "```"
    hidden = f"{SOUND}\n\n```\n{FAULTY}\n{FAULTY}\n```"
    texts = [SOUND, f"{with_table(SOUND, 1)}\n{code}", with_table(SOUND, 5), hidden, with_table("", 5)]
    rows = coherence.score(texts=texts, **PLAIN)
    assert [row.unjudged_blocks for row in rows] == [0, 2, 1, 1, 1]
    assert [row.verdict for row in rows] == ["sound", "sound", None, None, None]
    assert [row.score for row in rows[1:4]] == pytest.approx([rows[0].score] * 3)
    assert all("tables or code blocks" in row.reason for row in rows[2:4])


def test_fail_under_needs_allow_empty_and_then_tests_the_score(run, write):
    path = write("a.md", with_table(SOUND, 5))
    command = "score", path, "--no-knowledge", "--no-store", "--fail-under"
    assert run(*command, "0.1").exit_code == 1
    assert [run(*command, least, "--allow-empty").exit_code for least in ("0.1", "0.9999")] == [0, 3]


def test_check_and_compare_keep_its_marks(write):
    before, after = write("a.md", with_table(FAULTY, 5)), write("b.md", with_table(SOUND, 5))
    assert [(row.index, row.fault) for row in coherence.check(before, knowledge=False)] == [(2, "stray")]
    [revision] = coherence.compare([before, after], knowledge=False)
    assert (revision.fixed, revision.worse, revision.after_verdict) == (1, False, None)


def test_stored_and_exported_documents_keep_their_blocks(database, write, tmp_path):
    for rows, verdict in (1, "sound"), (5, None):
        path = write("a.md", with_table(SOUND, rows))
        [row] = coherence.score(path)
        assert (row.verdict, row.unjudged_blocks) == (verdict, 1)
        assert coherence.score(path) == [row]
    coherence.export(corpus="a", to="npz", output=tmp_path / "graphs")
    assert coherence.score(tmp_path / "graphs") == [row]


def test_every_method_warns_of_the_first_ten(caplog):
    coherence.score(
        texts=[with_table(SOUND, 1), *[with_table(SOUND, 5)] * 12], method="entity-graph", **PLAIN
    )
    assert caplog.text.count("is in tables or code blocks") == 10
    assert "In all, 12 documents are mostly tables" in caplog.text
