"""The statistics, on scores that are given."""

import numpy as np
import pytest

from coherence import ScoreRow
from coherence.compare.systems import Output, SystemOutputs, fault_shares, system_rows
from coherence.scoring.assessment import Judged


def output(key, score, *faults):
    sentences = tuple(Judged(i, "x", 0, 1, 0, 0.1, True, fault) for i, fault in enumerate(faults))
    status = "unscorable" if score is None else "ok"
    reason = "short" if score is None else None
    row = ScoreRow(id=str(key), status=status, score=score, reason=reason, method="m", signature="s")
    return Output(str(key), row, sentences)


def system(name, scores, start=0):
    return SystemOutputs(name, [output(key, score) for key, score in enumerate(scores, start)])


def test_a_small_steady_loss_is_found_because_the_test_is_paired():
    scores = np.linspace(0.1, 0.9, 12)
    first, second = system_rows([system("a", scores), system("b", scores - 0.01)])
    assert (first.difference, first.p_value, first.wins, first.worse) == (None,) * 4
    assert first.low < second.mean < first.mean == pytest.approx(0.5)
    assert (second.wins, second.ties, second.losses, second.pairs, second.worse) == (0, 0, 12, 12, True)
    assert second.difference_low == pytest.approx(-0.01) and second.p_value < 0.005
    _, unpaired = system_rows([system("a", scores), system("b", scores - 0.01, 100)])
    assert (unpaired.pairs, unpaired.wins, unpaired.missing, unpaired.worse) == (0, None, 0, False)
    assert unpaired.p_value > 0.5 and "unpaired" in unpaired.summary


def test_outputs_without_a_score_are_listed_and_left_out_of_the_pairs():
    a, b = system_rows([system("a", [0.9, 0.5, 0.2, 0.4]), system("b", [None, 0.3, 0.4000001, 0.7], 1)])
    assert [(o.id, o.status) for o in a.left_out + b.left_out] == [
        ("4", "missing"),
        ("1", "unscorable"),
        ("0", "missing"),
    ]
    assert (b.documents, b.missing, b.unscorable, b.pairs, b.wins, b.ties) == (3, 1, 1, 2, 1, 1)
    assert b.difference == pytest.approx(0.05)
    assert [(pair.id, pair.score, pair.first_score) for pair in b.differing] == [("2", 0.3, 0.2)]


@pytest.mark.parametrize(
    ("scores", "start", "worse"),
    [
        ([0.5] * 20, 0, False),
        ([0.5] * 19 + [None], 0, False),
        ([0.9] * 10 + [None] * 10, 0, True),
        ([0.9] * 10, 0, True),
        ([None] * 20, 0, True),
        ([0.9] * 10 + [None] * 10, 100, True),
        ([0.1] * 10, 100, True),
        ([0.9] * 10, 100, False),
        ([0.1], 100, True),
        ([0.9], 100, None),
        ([0.9] * 15, 0, True),
        ([0.9] * 20, 19, None),
        ([0.5] * 15 + [0.4] * 5, 0, True),
        ([0.5] * 19 + [0.1], 0, False),
        ([0.0] * 7 + [0.65] * 13, 0, None),
    ],
)
def test_what_counts_as_worse(scores, start, worse):
    assert system_rows([system("a", [0.5] * 20), system("b", scores, start)])[1].worse is worse


def test_with_too_few_pairs_any_fall_is_worse():
    _, lower, higher = system_rows([system("a", [0.5] * 3), system("b", [0.4] * 3), system("c", [0.6] * 3)])
    assert (lower.worse, higher.worse) == (True, False) and "too few" in lower.summary


def test_samples_for_one_input_count_once_and_faults_once_a_document():
    samples = [output(0, 0.2, "gap", "gap"), output(0, 0.4, "gap", None), output(1, 0.9), output(2, None)]
    rows = system_rows([system("a", [0.5, 0.5]), SystemOutputs("b", samples)])
    assert (rows[1].documents, rows[1].pairs, rows[1].mean) == (3, 2, pytest.approx(0.6))
    assert fault_shares(rows) == {"gap": ["0%", "67%"], "weak": ["0%", "33%"]}


def test_the_order_of_a_file_changes_nothing():
    a, b = (system("s", scores) for scores in np.random.default_rng(0).random((2, 15)))
    assert system_rows([a, b]) == system_rows([a, SystemOutputs("s", b.outputs[::-1])])


def test_a_gate_passes_only_on_evidence():
    def worse(first, other):
        return system_rows([first, other])[1].worse

    def sampled(name, empty):
        return SystemOutputs(
            name, [output(key, None if n < empty else 0.5) for key in range(10) for n in range(5)]
        )

    six = system("a", [0.5] * 6)
    assert [worse(sampled("a", 0), sampled("b", empty)) for empty in (0, 4)] == [False, True]
    assert worse(six, system("b", [0.9])) is worse(six, system("b", [0.4] * 5 + [0.5])) is True
    assert worse(system("a", [0.5] * 3), system("b", [0.9, 0.9, 0.4])) is None
    assert worse(*(system(name, [0.5] * 8 + [None] * 12) for name in "ab")) is None
