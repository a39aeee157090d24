from math import expm1, isfinite

import numpy as np
import pytest
from handmade import document, link, random_graph
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.graph import DocumentGraph
from coherence.models import graph_methods
from coherence.models.base import seeded_rng, shuffles
from coherence.models.graph_methods import EntityGraph, Reachability

WORKED = [("Ana", 3), ("boat", 2)], [("boat", 3), ("harbour", 2)], [("Ana", 3), ("boat", 2)]
KNOWN = (link("ana", "harbour"),)


@pytest.mark.parametrize(
    ("projection", "links", "value"),
    [("roles", (), 37 / 6), ("weighted", (), 1), ("unweighted", (), 5 / 6), ("roles", KNOWN, 49 / 6)],
)
def test_entity_graph_on_the_worked_case(projection, links, value):
    assert EntityGraph(projection).value(DocumentGraph(document(*WORKED), links)) == pytest.approx(value)


@pytest.mark.parametrize(
    ("paths", "links", "total"),
    [("all", (), 18.5), ("all", KNOWN, 24.5), ("best", KNOWN, 18), ("last", KNOWN, 6)],
)
def test_reachability_on_the_worked_case(paths, links, total):
    scorer = Reachability(paths)
    assert expm1(scorer.value(DocumentGraph(document(*WORKED), links))) == pytest.approx(total)
    with_isolated = DocumentGraph(document(*WORKED, [("rain", 3)]), links)
    assert expm1(scorer.value(with_isolated)) == pytest.approx(total / 2)
    assert scorer.score(with_isolated).weakest == 3


@pytest.mark.parametrize("paths", ["all", "best", "last"])
def test_reachability_is_zero_with_no_edge_and_finite_with_all(paths):
    assert Reachability(paths).value(DocumentGraph(document([("a boat", 3)], []))) == 0
    assert isfinite(Reachability(paths).value(DocumentGraph(document(*[[("boat", 3)]] * 1100))))


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_without_distance_every_order_has_one_out_degree(seed):
    graph = random_graph(seed, 7).without_knowledge()
    values = EntityGraph(distance=False).values(graph, shuffles(7, 5, seeded_rng(seed, "")))
    assert values == pytest.approx([EntityGraph(distance=False).value(graph)] * 5)


def test_grid_transitions_by_hand():
    features = graph_methods.transition_features(DocumentGraph(document(*WORKED)), [range(3)]).reshape(2, 80)
    rest, salient = ({i: share for i, share in enumerate(row) if share} for row in features)
    # Ana is S-S, the boat O S O, and the harbour, which is mentioned once, -O-.
    assert salient == {0o14: 0.25, 0o3: 0.25, 0o13: 0.25, 0o16: 0.25, 16 + 0b110011: 0.5, 16 + 0b101110: 0.5}
    assert rest == {0b0010: 0.5, 0b1000: 0.5, 16 + 0b001000: 1}


def test_knowledge_patterns_by_hand():
    graph = DocumentGraph(document(*WORKED, [("rain", 1)]), KNOWN)
    # Edges 0-1 and 1-2: the first window has both neighbours joined, the second only its first two.
    np.testing.assert_allclose(graph_methods.knowledge_features(graph), [0, 0.5, 0, 0.5, 0, 0, 0, 0, 2 / 4])


@settings(max_examples=60)
@given(st.integers(2, 9), st.booleans(), st.integers(1, 3), st.integers(0, 100))
def test_shuffles_are_distinct_wrong_orders_of_whole_blocks(size, fix_first, block, seed):
    orders = shuffles(size, 20, seeded_rng(seed, "doc"), fix_first=fix_first, block=block)
    blocks = -(-(size - fix_first) // block)
    assert len({tuple(order) for order in orders}) == len(orders) == [0, 0, 1, 5, 20][min(blocks, 4)]
    for order in orders:
        assert sorted(order) == list(range(size)) != order
        assert order[0] == 0 or not fix_first
        inside = [i for i in range(1 + fix_first, size) if (i - fix_first) % block]
        assert all(order.index(i) == order.index(i - 1) + 1 for i in inside)
