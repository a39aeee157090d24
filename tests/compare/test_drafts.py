import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence import ExplainedSentence, Explanation
from coherence.compare.drafts import align, revision_row

A, B, C, D = (
    "The dam burst at dawn.",
    "Water filled every street.",
    "Nobody was hurt.",
    "Repairs took a year.",
)
STRAY = "Cheese is made from milk."


def draft(*texts, score=0.5, reason=None):
    """A sentence that starts with ! is marked."""
    blank = {
        "start": 0,
        "end": 0,
        "strength": None,
        "entities": {},
        "facts": [],
        "better_index": None,
        "note": None,
    }
    sentences = [
        ExplainedSentence(id="d", index=i, text=text.lstrip("!"), weak=text[0] == "!", line=i + 1, **blank)
        for i, text in enumerate(texts)
    ]
    return Explanation(
        id="d", status="ok", score=score, sentences=sentences, method="m", signature="s", reason=reason
    )


def test_each_kind_of_change():
    after = [D, A, "Water filled\nevery street.", "Nobody was badly hurt.", "Schools reopened."]
    assert align([A, STRAY, B, C, D], after) == [
        ("moved", 4, 0),
        ("same", 0, 1),
        ("removed", 1, None),
        ("same", 2, 2),
        ("edited", 3, 3),
        ("added", None, 4),
    ]


@settings(max_examples=40)
@given(*[st.lists(st.sampled_from([A, B, C, "Nobody was badly hurt.", "", "...", "猫"]), max_size=8)] * 2)
def test_every_sentence_is_placed_once(before, after):
    steps = align(before, after)
    assert [step.after for step in steps if step.after is not None] == list(range(len(after)))
    assert sorted(step.before for step in steps if step.before is not None) == list(range(len(before)))
    assert all(before[i] == after[j] for change, i, j in steps if change in ("same", "moved"))


def test_marks_follow_their_sentences():
    row = revision_row(
        draft(A, "!" + STRAY, "!" + B, "!" + C, D), draft(A, B, "!Nobody was badly hurt.", "!" + D)
    )
    assert [(s.mark, s.before_line, s.after_line) for s in row.sentences] == [
        (None, 1, 1),
        ("fixed", 2, None),
        ("fixed", 3, 2),
        ("remains", 4, 3),
        ("new", 5, 4),
    ]
    assert (row.fixed, row.new, row.remaining, row.worse) == (2, 1, 1, False)


@pytest.mark.parametrize(
    ("after", "worse"),
    [
        (draft(A, B, score=0.495), False),
        (draft(A, B, score=0.4), True),
        (draft(A, "!" + B), True),
        (draft(A, score=None), True),
    ],
)
def test_what_counts_as_worse(after, worse):
    assert revision_row(draft(A, B), after).worse is worse


def test_a_draft_that_was_not_judged_fixes_nothing():
    row = revision_row(draft(A, "!" + B), draft(A, B, reason="No verdict."))
    assert (row.fixed, row.remaining) == (0, 1) and "No verdict." in row.summary


def test_a_new_fault_beside_an_untouched_one_does_not_fix_it():
    row = revision_row(draft(A, "!" + STRAY, B), draft(A, "!Cows give milk.", "Milk is white.", STRAY, B))
    assert (row.fixed, row.new, row.remaining, row.worse) == (0, 1, 1, True)
