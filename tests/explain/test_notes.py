"""Notes and evidence on graphs built by hand, where each statement can be checked."""

import dataclasses
import pickle

import numpy as np
import pandas
import pytest
from handmade import document, explained, link, random_graph

from coherence.explain.evidence import FactLookup
from coherence.graph import DocumentGraph
from coherence.models.base import Mark, Score
from coherence.models.graph_methods import EntityGraph, Reachability


def graph_of(*sentences, links=()):
    return DocumentGraph(document(*([(noun, 3) for noun in nouns.split()] for nouns in sentences)), links)


def explain(graph, scorer=None, *, strengths=None, lookup=None):
    scorer = scorer or EntityGraph()
    marks = tuple(Mark(i) for i, strength in enumerate(strengths or ()) if strength < 0.25)
    score = Score(0.5, 1, strengths, marks) if strengths else scorer.score(graph)
    return explained(graph, scorer, score, lookup)


def test_a_linked_text_has_no_marks():
    found = explain(graph_of("boat", "boat mill", "mill river", "river boat"))
    assert [s.note for s in found.sentences] == [None] * 4
    assert [s.entities for s in found.sentences] == [{}, {"boat": 0}, {"mill": 1}, {"river": 2, "boat": 1}]
    assert found.summary.startswith("Every sentence after the first has an edge back. The order is better")


def test_a_stray_sentence_is_marked_and_no_place_is_made_up():
    found = explain(graph_of("boat", "boat mill", "tax law", "mill"))
    assert [s.index for s in found.sentences if s.weak] == [found.weakest] == [2]
    assert found.sentences[2].note == (
        "It shares no noun with any earlier sentence, and brings in “tax” and “law”."
    )


def sure_of(monkeypatch, follows, sureness=4.0):
    """Gives the entity graph log-odds: high for the first sentence and for these pairs, and else low."""

    def odds(orders):
        pairs = [zip([None, *order], order, strict=False) for order in orders]
        return sureness * np.array(
            [[1 if pair in {(None, 0), *follows} else -1 for pair in row] for row in pairs]
        )

    monkeypatch.setattr(EntityGraph, "odds_of", lambda *_: odds)


@pytest.mark.parametrize(
    ("fault", "place", "advice"),
    [
        ("order", 3, "fits better after “mill met horse met nobody .”"),
        (None, None, "3 follows better without it."),
    ],
)
def test_a_sentence_is_sent_to_its_place_only_if_the_model_calls_it_misplaced(
    monkeypatch, fault, place, advice
):
    sure_of(monkeypatch, {(0, 2), (2, 3), (3, 1)})
    score = Score(0.5, 1, (0.9, 0.1, 0.9, 0.9), (Mark(1, fault),))
    row = explained(graph_of("boat", "horse", "boat mill", "mill horse"), EntityGraph(), score).sentences[1]
    assert row.better_index == place and row.note.endswith(advice)


@pytest.mark.parametrize("scorer", [EntityGraph(), Reachability()])
def test_a_method_without_strengths_offers_no_place(scorer):
    marked = [s for seed in range(10) for s in explain(random_graph(seed, 9), scorer).sentences if s.weak]
    assert {s.better_index for s in marked} == {None}


def test_only_an_intruder_is_drawn_as_weak_and_not_the_sentence_after_it(monkeypatch):
    sure_of(monkeypatch, {(0, 2), (2, 3)})
    drawn = explain(graph_of("boat", "tax", "mill", "mill"), strengths=(0.9, 0.1, 0.1, 0.9))._page_data
    assert [(bool(s["note"]), s["cause"]) for s in drawn["sentences"][1:3]] == [(True, None), (False, 1)]


def test_marks_with_no_fault_get_notes_about_nouns():
    graph = graph_of("boat", "boat mill", "tax", "mill river", "mill river")
    notes = [s.note for s in explain(graph, strengths=(0.1, 0.2, 0.9, 0.1, 0.1)).sentences]
    assert [note and note.partition(".")[0] for note in notes] == [
        "The model finds it a poor opening",
        "It shares “boat” with sentence 1, yet the model finds that it follows poorly",
        None,
        "It shares no noun with sentence 3, and goes back to sentence 2 for “mill”",
        "It repeats sentence 4 word for word",
    ]
    assert explain(graph, strengths=(0.3,) * 5).summary.startswith("No sentence is weak.")


@pytest.mark.parametrize(
    ("follows", "sureness", "place", "intrudes"),
    [
        ({(0, 2), (2, 3), (3, 1)}, 4, 3, True),
        # The gain is small; two places are as good as each other; it is sound nowhere.
        ({(0, 2), (2, 3), (3, 1)}, 1, None, True),
        ({(0, 2), (2, 3), (3, 1), (2, 1), (1, 3)}, 4, None, True),
        ({(0, 2), (2, 3)}, 9, None, True),
        ({(1, 2), (2, 3)}, 4, None, False),
    ],
)
def test_a_place_is_offered_only_where_it_is_clear(monkeypatch, follows, sureness, place, intrudes):
    def second_row(fault):
        score = Score(0.5, 1, (0.9, 0.1, 0.9, 0.9), (Mark(1, fault),))
        return explained(graph_of("a", "b", "c", "d"), EntityGraph(), score).sentences[1]

    sure_of(monkeypatch, follows, sureness)
    assert second_row("order").better_index == place
    assert ("follows better without it" in second_row(None).note) == intrudes


def test_facts_come_from_the_lookup_and_else_name_only_the_entities():
    graph = graph_of("boat", "mill", "harbour", links=(link("boat", "harbour"),))
    fact = {"subject": "harbour", "predicate": "shelters", "object": "boat", "source": "port"}
    [known] = explain(graph, lookup=FactLookup(lambda _: [fact | {"count": 1}])).sentences[2].facts
    assert vars(known) == {"earlier": 0, "earlier_phrase": "boat", "phrase": "harbour"} | fact
    [bare] = explain(graph).sentences[2].facts
    assert (bare.subject, bare.predicate, bare.object, bare.source) == ("boat", None, "harbour", None)


def test_a_tie_with_a_shuffle_is_not_a_win():
    assert explain(graph_of("boat", "boat mill")).summary.endswith("than 0 of 1 shuffle, and ties with 1.")


def test_a_long_document_says_what_was_tried():
    found = explain(graph_of(*(f"thing{i}" for i in range(70))))
    assert "The order of the first 60 is" in found.summary


def test_an_explanation_is_plain_data():
    found = explain(graph_of("boat", "boat mill"))
    assert pandas.DataFrame(found.sentences)["index"].tolist() == [0, 1]
    assert "_page_data" not in dataclasses.asdict(found)
    assert pickle.loads(pickle.dumps(found))._repr_html_() == found._repr_html_()


def test_a_poor_verdict_with_no_mark_is_accounted_for():
    score = Score(0.5, 1, (0.5, 0.5), verdict="uneven")
    found = explained(graph_of("boat", "mill"), EntityGraph(), score, None)
    assert found.summary.startswith("No one sentence is weak, but together they follow poorly.")
