"""Corruptions are where their labels say, and nothing else gives them away."""

from random import Random

import pytest
from handmade import parser, random_graph
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.evaluation import faults
from coherence.graph import Break, DocumentGraph
from coherence.models.base import Mark, Score
from coherence.models.verdicts import FAULTS
from coherence.readers import Passage
from coherence.training.corruptions import Example, corrupt, dangling_reference
from coherence.training.order_models import FAULTY, SOUND, Variants
from coherence.training.sampler import corrupt_throughout, sample_example

MILL = (
    "Edith Crane bought the old mill in the spring of that year. She meant to grind flour there, as her father had. "
    "The wheel had not turned for a decade, because the race was full of silt. A carpenter replaced the rotten paddles "
    "with new ones of oak. This took him most of the summer and all of her savings.\n\n"
    "By autumn the stones were turning again, and farmers brought their wheat. The village bakery took most of the flour. "
    "Visitors bought the rest in small paper bags at the door."
)
OTHER = "The senate passed the budget after a long debate. Taxes on fuel will rise by two cents in January."


@pytest.fixture(scope="module")
def documents():
    return parser.parse([Passage("mill", "", MILL), Passage("other", "", OTHER)])


@settings(max_examples=50)
@given(seed=st.integers(0, 10_000), fault=st.sampled_from(FAULTS))
def test_a_fault_changes_the_text_only_where_it_is_labelled(documents, seed, fault):
    mill, other = documents
    example, texts = Example.of(mill), [sentence.text for sentence in mill.sentences]
    assert corrupt(example, fault, other.sentences, Random(seed))
    assert {line.fault for line in example.lines} == {None, fault}
    assert len(example.breaks) == len(example.lines) and [line.text for line in example.lines] != texts
    sound = [line.text for line in example.lines if line.fault is None]
    assert sound == [text for text in texts if text in sound]


@settings(max_examples=50)
@given(seed=st.integers(0, 10_000), size=st.integers(2, 12))
def test_any_document_makes_a_whole_example(documents, seed, size):
    for document, foreign in (documents[0], documents[1].sentences), (documents[1], ()):
        example = sample_example(document, size, foreign, Random(seed))
        assert len(example.lines) == len(example.breaks) >= 2
        assert all(line.text.strip() for line in example.lines)


def test_a_shuffle_leaves_the_paragraph_breaks_where_they_were(documents):
    example = Example.of(documents[0])
    assert example.breaks.count(Break.PARAGRAPH) == 2
    assert all(
        corrupt_throughout(example.copy(), (), Random(seed)).breaks == example.breaks for seed in range(20)
    )


def test_a_pronoun_replaces_only_a_subject_that_is_new(documents):
    first, _, _, carpenter, *_ = documents[0].sentences

    def openings(before):
        made = (dangling_reference(carpenter, before, Random(seed)) for seed in range(40))
        return {text.split()[0] for text in made if text}

    assert {"He", "It"} <= openings([first])
    assert not {"He", "She", "It"} & openings([carpenter])


@pytest.mark.parametrize("seed", range(20))
def test_variants_are_labelled_where_they_break(documents, seed):
    graph = random_graph(seed, 2 + seed // 2) if seed % 2 else DocumentGraph(documents[0])
    variants = Variants(graph, True, documents[1].sentences, Random(seed))
    assert variants.labels[0] == [SOUND] * len(graph)
    assert any(FAULTY in labels for labels in variants.labels)
    for order, labels in zip(variants.orders, variants.labels, strict=True):
        assert len(set(order)) == len(order) == len(labels)
        assert all(label == FAULTY for i, label in zip(order, labels, strict=True) if i >= len(graph))
    for true, *rivals in variants.rankings:
        assert all(sorted(variants.orders[i]) == variants.orders[true] != variants.orders[i] for i in rivals)


def test_passages_end_with_a_paragraph_and_cover_the_text():
    [long] = parser.parse([Passage("long", "", f"{MILL}\n\n{MILL}")])
    assert [(len(example.lines), opens) for example, opens in faults.passages(long)] == [
        (8, True),
        (8, False),
    ]


def test_what_counts_as_found_named_and_false(documents):
    sound, stray = list(faults.cases(documents, 0, ["stray"]))
    [at] = stray.corrupted
    tried = [
        (sound, 0.9, []),
        (sound, 0.5, [Mark(1, "gap")]),
        (stray, 0.4, [Mark(at, "stray")]),
        (stray, 0.6, [Mark(at, "gap"), Mark(0, "opening")]),
        (stray, 0.7, []),
        (stray, 0.3, [Mark(at, "stray")]),
    ]
    outcomes = [faults.outcome(case, Score(value, 1, marks=tuple(marks))) for case, value, marks in tried]
    none, row, _ = faults.detections(outcomes, method="m", failed=0, signature="s")
    assert (none.false_marks, none.found) == (50, None)
    assert (row.found, row.alone, round(row.named), row.false_marks, row.auc) == (75, 50, 67, 25, 0.75)
