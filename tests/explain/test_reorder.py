import random
from itertools import permutations

import numpy as np
import pytest
from handmade import document, random_graph

from coherence.explain import reorder
from coherence.graph import DocumentGraph
from coherence.models.graph_methods import TRANSITIONS, EntityGraph, Grid, Reachability
from coherence.models.load import load_model
from coherence.options import MethodOptions


def best_order(method, graph):
    before = method.value(graph)
    order, after = reorder.best_order(method, graph, before, [range(len(graph))])
    return order, before, after


def chain(size):
    return DocumentGraph(document(*([(f"n{i}", 3), (f"n{i + 1}", 2)] for i in range(size))))


def shuffled(graph, seed):
    return graph.reordered(random.Random(seed).sample(range(len(graph)), len(graph)))


@pytest.fixture(scope="module")
def rgcn():
    return load_model(MethodOptions(device="cpu", model="fast")).method()


@pytest.mark.parametrize("size", [4, 12, 70])
def test_a_shuffled_chain_is_put_together_again(size):
    graph = shuffled(chain(size), 0)
    order, before, after = best_order(EntityGraph(), graph)
    assert graph.reordered(order).sentences in (chain(size).sentences, chain(size).sentences[::-1])
    assert after > before


def test_the_given_order_stays_when_nothing_beats_it():
    order, before, after = best_order(EntityGraph(), chain(9))
    assert (order, after) == (list(range(9)), before)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_what_trying_everything_finds(seed):
    graph = random_graph(seed, 6)
    best = EntityGraph().values(graph, list(permutations(range(6)))).max()
    assert best_order(EntityGraph(), graph)[2] == pytest.approx(best)


@pytest.mark.parametrize("method", ["rgcn", "reachability", "grid"])
def test_the_result_owes_nothing_to_the_given_order(method, rgcn):
    grid = Grid(np.random.default_rng(0).normal(size=TRANSITIONS))
    scorer = {"rgcn": rgcn, "reachability": Reachability(), "grid": grid}[method]
    found = set()
    for seed in range(2):
        graph = shuffled(chain(8), seed)
        order, before, after = best_order(scorer, graph)
        scores = [scorer.value(graph), scorer.value(graph.reordered(order))]
        assert [before, after] == pytest.approx(scores, abs=1e-5)
        found.add(graph.reordered(order).sentences)
    assert len(found) == 1


@pytest.mark.parametrize("size", [6, 7, 70])
def test_the_search_finds_the_only_order_in_which_each_sentence_follows(monkeypatch, size):
    def odds_of(_, graph):
        numbers = np.array([int(sentence.mentions[0].entity[1:]) for sentence in graph.sentences])
        return lambda orders: 4.0 * (np.diff(numbers[np.array(orders)], prepend=-1) == 1)

    monkeypatch.setattr(EntityGraph, "odds_of", odds_of)
    graph = shuffled(chain(size), 0)
    assert graph.reordered(best_order(EntityGraph(), graph)[0]).sentences == chain(size).sentences


def test_the_odds_are_those_behind_the_strengths(rgcn):
    graph, order = chain(6), [4, 1, 2]
    odds = rgcn.odds_of(graph)([order])[0]
    assert 1 / (1 + np.exp(-odds)) == pytest.approx(rgcn.score(graph.reordered(order)).strengths, abs=1e-4)
