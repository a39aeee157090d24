import random

import numpy as np
import pytest
from handmade import document, link, random_graph
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.graph import WINDOW, Document, DocumentGraph, record


def as_dict(edges):
    return {(s, t): w for s, t, w in zip(*(column.tolist() for column in edges), strict=True)}


def by_definition(graph):
    entity, knowledge = {}, {}
    related = {frozenset((link.first, link.second)): link.relatedness for link in graph.links}
    roles = [sentence.entity_roles() for sentence in graph.sentences]
    for j, later in enumerate(roles):
        for i in range(max(0, j - WINDOW), j):
            pairs = [(a, b, x * y / (j - i)) for a, x in roles[i].items() for b, y in later.items()]
            entity[i, j] = sum(weight for a, b, weight in pairs if a == b)
            knowledge[i, j] = sum(related.get(frozenset((a, b)), 0) * weight / 2 for a, b, weight in pairs)
    return [{pair: weight for pair, weight in found.items() if weight} for found in (entity, knowledge)]


def test_equation_2_by_hand():
    doc = document([("Gates", 3), ("code", 2)], [("rain", 1)], [("Microsoft", 3), ("fee", 2)])
    graph = DocumentGraph(doc, (link("gates", "microsoft", 0.5), link("code", "microsoft", 0.25)))
    assert as_dict(graph.knowledge_edges()) == {(0, 2): 0.5 * 3 * 3 / (2 * 2) + 0.25 * 2 * 3 / (2 * 2)}


def test_the_best_role_counts_once():
    graph = DocumentGraph(document([("boat", 1), ("boat", 3)], [("boat", 2)]))
    assert as_dict(graph.entity_edges()) == {(0, 1): 6}


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(0, 12))
def test_edges_follow_their_definitions(seed, size):
    graph = random_graph(seed, size)
    entity, knowledge = by_definition(graph)
    assert as_dict(graph.entity_edges()) == pytest.approx(entity)
    assert as_dict(graph.knowledge_edges()) == pytest.approx(knowledge)


def test_a_long_document_has_every_edge_within_the_window_and_no_other():
    graph = random_graph(1, 2 * WINDOW + 30)
    entity, knowledge = by_definition(graph)
    assert as_dict(graph.entity_edges()) == pytest.approx(entity)
    assert as_dict(graph.knowledge_edges()) == pytest.approx(knowledge)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 12))
def test_reordering_equals_building_afresh(seed, size):
    graph = random_graph(seed, size)
    order = random.Random(seed).sample(range(size), size)
    afresh = DocumentGraph(Document(str(seed), tuple(graph.sentences[i] for i in order)), graph.links)
    assert graph.reordered(order) == afresh
    np.testing.assert_allclose(graph.reordered(order).adjacency, afresh.adjacency)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_record_reads_back_whole(seed):
    graph = random_graph(seed, 5)
    assert record.from_json(record.to_json(graph)) == graph
