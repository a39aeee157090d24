"""Marks, notes and verdicts from logits set by hand, so that they do not drift with the weights."""

import numpy as np
import pytest
from handmade import parser

from coherence.explain import notes
from coherence.graph import DocumentGraph
from coherence.models.base import Mark
from coherence.models.verdicts import CLASSES, Prediction, Thresholds, decode
from coherence.readers import Passage

LIMITS = Thresholds(dict.fromkeys(CLASSES, 2), uneven=0.7, broken=0.5)
PLAIN = "The boat left the harbour at dawn. "


def parsed(text):
    return parser.parse([Passage("text", "", text)])[0]


def judge(text, limits=LIMITS, strictness=1.0, **faults):
    """`stray={2: -3}` gives sentence 2 that fault and those log-odds. Every other sentence is sound."""
    document = parsed(text)
    logits = np.zeros((len(document.sentences), 2 + len(CLASSES)))
    logits[:, :2] = 4
    for kind, places in faults.items():
        for place, odds in places.items():
            logits[place, :2], logits[place, 2 + CLASSES.index(kind)] = odds, 20
    return decode(document, Prediction(logits, [0] * len(logits)), limits, {}, strictness)


def marks(score):
    return [(mark.index, mark.fault) for mark in score.marks]


def test_the_sentence_after_a_stray_is_not_marked_but_a_second_cause_is():
    score = judge(PLAIN * 8, stray={2: -4}, gap={3: -2, 6: -2}, garbled={1: -3})
    assert marks(score) == [(2, "stray"), (1, "garbled"), (6, "gap")]


def test_every_sentence_with_a_fault_of_its_own_is_marked():
    assert marks(judge(PLAIN * 8, repeat={3: -2, 4: -5, 5: -6})) == [(i, "repeat") for i in (5, 4, 3)]
    score = judge(PLAIN * 10, garbled=dict.fromkeys(range(0, 10, 2), -4))
    assert (len(score.marks), score.verdict) == (5, "broken")


def test_each_fault_has_its_own_threshold_which_strictness_moves():
    limits = Thresholds({**LIMITS.odds, "stray": 10}, 0.7, 0.4)
    faults = {"stray": {1: -2}, "contradiction": {4: -1}}
    found = [marks(judge(PLAIN * 6, limits, strictness, **faults)) for strictness in (0.4, 1, 1.75)]
    assert found == [[], [(4, "contradiction")], [(1, "stray"), (4, "contradiction")]]


def test_a_mark_has_the_other_sentence_unless_that_is_itself():
    score = judge(PLAIN * 4, contradiction={0: -3, 3: -4}, connective={2: -2})
    assert score.marks == (
        Mark(3, "contradiction", 0),
        Mark(0, "contradiction"),
        Mark(2, "reference", connective=True),
    )


def test_only_a_sentence_with_no_end_is_truncated():
    assert marks(judge(f"{PLAIN * 2}It sailed on towards", truncated={1: -5, 2: -5})) == [(2, "truncated")]


def test_a_line_that_looks_like_a_heading_is_one_if_it_fits():
    text = f"{PLAIN * 2}\n\nCosts\n\n{PLAIN * 2}"
    fits, stray = judge(text, gap={2: -5}), judge(text, stray={2: -5})
    assert (fits.marks, fits.verdict, fits.strengths[2], fits.unjudged) == ((), "sound", 1, 1)
    assert (marks(stray), stray.unjudged) == ([(2, "stray")], 0)
    doubtful = judge(text, stray={2: -0.3})
    assert (doubtful.marks, doubtful.unjudged) == ((), 0) and doubtful.strengths[2] < 0.5


def test_a_text_that_is_mostly_not_judged_has_no_verdict():
    score = judge(
        "The history of the old harbour\n\nIt is old.\n\nThe boats of the old harbour\n\nThey are few."
    )
    assert (score.verdict, score.unjudged) == (None, 2) and "mostly headings" in score.reason


def test_one_bad_sentence_in_ten_shows_at_every_length():
    short, long = (judge(PLAIN * size, stray=dict.fromkeys(range(5, size, 10), -4)) for size in (10, 100))
    assert short.value == pytest.approx(long.value, abs=1e-3) and short.value < 0.92 * judge(PLAIN * 10).value
    assert short.verdict == long.verdict == "uneven"


def test_a_long_sentence_counts_for_more_than_a_short_one():
    short, long = (judge(f"{PLAIN}It sank.", stray={place: -4}).value for place in (1, 0))
    assert long < short


def test_verdicts():
    assert judge(PLAIN * 10, gap={4: -1.5}).verdict == "uneven"
    assert judge(PLAIN * 12, stray={3: -9}, contradiction={9: -9}).verdict == "uneven"
    assert judge(PLAIN * 3, stray={1: -9}).verdict == "uneven"
    assert judge(PLAIN * 90, gap={4: -1.5}).verdict == "sound"
    assert judge(PLAIN * 4, repeat=dict.fromkeys((1, 2, 3), -3)).verdict == "broken"


@pytest.mark.parametrize(
    ("slips", "marked", "verdict"),
    [((), 0, "uneven"), ((3,), 1, "uneven"), ((3, 6), 2, "broken"), ((3, 4), 1, "broken")],
)
def test_a_weak_text_is_broken_only_with_two_faulty_sentences(slips, marked, verdict):
    score = judge(PLAIN * 8, gap=dict.fromkeys(range(8), -0.5) | dict.fromkeys(slips, -3))
    assert max(score.strengths) < LIMITS.broken and (len(score.marks), score.verdict) == (marked, verdict)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Le train est parti sans nous. Nous avons pris un taxi pour aller dans la ville.", "English"),
        ("Поезд ушёл без нас. Мы взяли такси до города.", "English"),
        ("Hammer. Velvet. Onion. Harbour. Trumpet.", "list of words"),
        ("red apples\n\nfresh milk\n\nbrown bread\n\nolive oil", "list of words"),
        ("def area(r):\n    return pi * r ** 2\n\nfor r in sizes:\n    print(area(r))", "code"),
        ("int main() { int n = 0; }\n\nwhile (n < 3) { n += step(n); }", "code"),
        ("12.5 13.1 14.8 15.0\n\n16.2 17.9 18.3 19.4", "figures"),
    ],
)
def test_what_is_not_english_prose_gets_no_verdict_and_no_marks(text, cause):
    score = judge(text, stray={1: -5})
    assert (score.verdict, score.marks) == (None, ()) and cause in score.reason


@pytest.mark.parametrize(
    "text",
    [
        "Sit down. Be quiet. Look up.",
        "Prices rose. Wages fell.",
        "Call open() first, and then read(). The file in config.path is closed by close().",
        "Sales rose 4.5% in 2023, to $1.2 billion. In 2024 they fell by 3%.",
    ],
)
def test_terse_and_technical_prose_gets_a_verdict(text):
    assert judge(text).verdict == "sound"


@pytest.mark.parametrize(
    ("text", "mark", "said"),
    [
        ("Tom sold his boat. She got a good price for it.", Mark(1, "reference"), "“She” has nothing"),
        (
            "Tom sold his boat. Instead, he got a good price.",
            Mark(1, "reference", connective=True),
            "“Instead” promises",
        ),
        ("Tom sold his boat. He sold it.", Mark(1, "repeat", 0), "“Tom sold his boat.” in other words"),
        (
            "The dam burst. The dam burst. The dam burst.",
            Mark(1, "repeat", 0),
            "word for word.",
        ),
        ("Tom sold his boat. The boat paid taxes.", Mark(1, "stray"), "nothing around it speaks of “taxes”"),
        ("However, it sank. Tom swam.", Mark(0, "opening"), "mid-story: “it” leans"),
        ("Tom swam. He made for the for the shore.", Mark(1, "garbled"), "“for the” twice"),
        ("Tom swam. He made for the.", Mark(1, "garbled"), "breaks off after “the”"),
        ("Tom swam. The trial ended.", Mark(1, "gap"), "does not follow from “Tom swam.”"),
        ("Tom swam. The second boat sank.", Mark(1, "reference"), "“The second” has nothing"),
        ("Tom swam. Both boats sank.", Mark(1, "reference"), "has not been introduced"),
        ("Tom swam. He never got wet.", Mark(1, "contradiction", 0), "at odds with “Tom swam.”"),
        ("Tom swam. He made for the far", Mark(1, "truncated"), "breaks off after “for the far”"),
        ("Tom swam. The boat sank.", Mark(1, "order"), "fits better at the start."),
    ],
)
def test_a_note_speaks_in_terms_of_its_fault(text, mark, said):
    assert said in notes.fault_note(DocumentGraph(parsed(text)), mark, 0)
