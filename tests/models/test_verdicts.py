"""Marks, notes and verdicts from logits set by hand, so that they do not drift with the weights."""

import numpy as np
import pytest
from handmade import parser
from hypothesis import given
from hypothesis import strategies as st

from coherence.explain import notes
from coherence.graph import DocumentGraph
from coherence.models.base import Mark
from coherence.models.encoders import split_windows
from coherence.models.verdicts import CLASSES, SectionLogits, Thresholds, decode, split_sections
from coherence.readers import Passage

LIMITS = Thresholds(dict.fromkeys(CLASSES, 1), weak=0.3, uneven=0.7, broken=0.4)
PLAIN = "The boat left the harbour at dawn. "


def parsed(text):
    return parser.parse([Passage("text", "", text)])[0]


def judge(text, **faults):
    """`stray={2: -3}` gives sentence 2 that fault and those log-odds. Every other sentence is sound."""
    document = parsed(text)
    logits = np.zeros((len(document.sentences), 1 + len(CLASSES)))
    logits[:, 0] = 4
    for kind, places in faults.items():
        for place, odds in places.items():
            logits[place, 0], logits[place, 1 + CLASSES.index(kind)] = odds, 9
    predictions = [
        SectionLogits(section, logits[section], np.zeros(len(section), int))
        for section in split_sections(document)
    ]
    return decode(document, predictions, LIMITS)


def marks(score):
    return [(mark.index, mark.fault) for mark in score.marks]


def test_the_sentence_after_a_stray_is_not_marked_but_a_second_cause_is():
    score = judge(PLAIN * 8, stray={2: -4}, gap={3: -2, 6: -2}, garbled={1: -3})
    assert marks(score) == [(2, "stray"), (1, "garbled"), (6, "gap")]


def test_one_misplaced_sentence_and_one_loop_get_one_mark_each():
    assert marks(judge(PLAIN * 8, order={2: -2, 4: -3, 5: -2})) == [(4, "order")]
    assert marks(judge(PLAIN * 8, repeat={3: -2, 4: -5, 5: -6})) == [(3, "repeat")]


def test_a_text_that_is_garbled_throughout_gets_one_mark_and_its_plain_slips():
    text = f"{PLAIN * 7}The boat left left the harbour. {PLAIN * 2}"
    score = judge(text, garbled={0: -3, 2: -5, 5: -4, 7: -2})
    assert (marks(score), score.verdict) == ([(2, "garbled"), (7, "garbled")], "broken")
    assert "This and 2 more sentences" in notes.fault_note(DocumentGraph(parsed(text)), score.marks[0], None)
    assert len(judge(PLAIN * 50, garbled={0: -3, 2: -5, 5: -4}).marks) == 3


def test_a_heading_may_change_the_subject_and_is_not_judged_itself():
    text = f"{PLAIN * 2}\n\nCosts\n\n{PLAIN * 2}"
    score = judge(text, stray={2: -5, 3: -5})
    assert (score.marks, score.verdict, score.strengths[2]) == ((), "sound", 1)
    assert marks(judge(text, garbled={3: -5})) == [(3, "garbled")]


def test_one_bad_sentence_in_ten_shows_at_every_length():
    short, long = (judge(PLAIN * size, stray=dict.fromkeys(range(5, size, 10), -4)) for size in (10, 100))
    assert short.value == pytest.approx(long.value) and short.value < 0.7 * judge(PLAIN * 10).value
    assert short.verdict == long.verdict == "uneven"


def test_verdicts():
    assert judge(PLAIN * 10, gap={4: -1.5}).verdict == "uneven"
    assert judge(PLAIN * 3, stray={1: -9}).verdict == "uneven"
    assert judge(PLAIN * 90, gap={4: -1.5}).verdict == "sound"
    assert judge(PLAIN * 4, repeat=dict.fromkeys((1, 2, 3), -3)).verdict == "broken"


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
        ("Tom sold his boat. Instead, he got a good price.", Mark(1, "reference"), "“Instead” promises"),
        ("Tom sold his boat. He sold it.", Mark(1, "repeat", 0), "“Tom sold his boat.” in other words"),
        (
            "The dam burst. The dam burst. The dam burst.",
            Mark(1, "repeat", 0),
            "word for word. The text loops",
        ),
        ("Tom sold his boat. The boat paid taxes.", Mark(1, "stray"), "nothing around it speaks of “taxes”"),
        ("However, it sank. Tom swam.", Mark(0, "opening"), "mid-story: “it” leans"),
        ("Tom swam. He made for the for the shore.", Mark(1, "garbled"), "“for the” twice"),
        ("Tom swam. He made for the.", Mark(1, "garbled"), "breaks off after “the”"),
        ("Tom swam. The trial ended.", Mark(1, "gap"), "does not follow from “Tom swam.”"),
        ("Tom swam. The boat sank.", Mark(1, "order"), "fits better at the start."),
    ],
)
def test_a_note_speaks_in_terms_of_its_fault(text, mark, said):
    assert said in notes.fault_note(DocumentGraph(parsed(text)), mark, 0)


@given(st.lists(st.integers(1, 160), min_size=1, max_size=60))
def test_windows_judge_each_sentence_once_and_fit_the_encoder(sizes):
    sentences = [(i,) * size for i, size in enumerate(sizes)]
    found = list(split_windows(sentences))
    assert [sentence for window in found for sentence in window.sentences[window.context :]] == sentences
    assert all(window.size <= 512 for window in found) and all(window.context for window in found[1:])
