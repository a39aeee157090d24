import random
from collections import Counter
from math import log

import pytest
from handmade import document, linker, table
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.graph import Document
from coherence.linking.linker import PRIOR_FACTS
from coherence.linking.table import TableBuilder
from coherence.nlp.aliases import resolve_aliases
from kb_loaders import Alias, Fact

FACTS = [
    ("Bill Gates", "Microsoft"),
    ("Melinda Gates", "Duke University"),
    ("Mercury (planet)", "Sun"),
    ("Mercury (element)", "thermometers"),
    ("York", "England"),
    ("New York", "Hudson"),
    ("Gulf of Mexico", "wine"),
    Alias("Microsoft", "MSFT"),
]


def matched(phrase, **options):
    base = linker(*FACTS, **options)
    (found,) = document([(phrase, 1)]).sentences[0].phrases
    return sorted(base.index.name(entity) for entity in base.matches(found.key, found.proper))


@pytest.mark.parametrize(
    ("phrase", "match", "names"),
    [
        ("Gates", "partial", ["Bill Gates", "Melinda Gates"]),
        ("Bill Gates", "partial", ["Bill Gates"]),
        ("Chairman Bill Gates", "partial", ["Bill Gates"]),
        ("Robert Gates", "partial", []),
        ("iron gates", "partial", []),
        ("Mercury", "partial", ["Mercury (element)", "Mercury (planet)"]),
        ("New York", "partial", ["New York"]),
        ("Mexico", "partial", []),
        ("red wines", "partial", ["wine"]),
        ("thermometer", "partial", ["thermometers"]),
        ("MSFT", "partial", ["Microsoft"]),
        ("Gates", "exact", []),
        ("Microsoft Corp.", "exact", ["Microsoft"]),
        ("Bill Gates", "head", ["Bill Gates", "Melinda Gates"]),
    ],
)
def test_matching(phrase, match, names):
    assert matched(phrase, match=match) == names


def pairs(base, *sentences):
    return {
        (link.first, link.second): link.relatedness
        for link in base.link(resolve_aliases(document(*sentences))).links
    }


def test_a_surname_takes_its_full_name_from_anywhere_in_the_document():
    sentences = [("Gates", 3)], [("Duke University", 1)], [("Microsoft", 1)]
    assert len(pairs(linker(*FACTS), *sentences)) == 2
    assert pairs(linker(*FACTS), *sentences, [("Bill Gates", 1)]).keys() == {("bill gates", "microsoft")}


def test_an_acronym_takes_the_documents_own_long_form():
    graph = linker(*FACTS).link(
        resolve_aliases(document([("DU", 3)], [("Melinda Gates", 2)], [("Duke University", 1)]))
    )
    assert (
        graph.known_names["du"].entities == ("Duke University",) and len(graph.knowledge_edges().source) == 3
    )


def test_phrases_with_one_head_are_not_linked():
    assert pairs(linker(("Bill Gates", "Melinda Gates")), [("Bill Gates", 3)], [("Melinda Gates", 3)]) == {}


def test_generic_words_and_common_surnames_link_nothing():
    base = linker(("time", "London"), *((f"Person{i} Smith", "London") for i in range(201)))
    assert pairs(base, [("long time", 3), ("Smith", 2)], [("London", 3)]) == {}


def test_equation_3_by_hand():
    base = linker(
        ("Ana", "boat", 60),
        ("boat", "Ana", 4),
        ("Ana", "mill", 8),
        ("boat", "mill", 2),
        ("Ben", "Cy", 999),
        relatedness="paper",
    )
    found = pairs(base, [("Ana", 3), ("boat", 2)], [("mill", 3)])
    assert found == pytest.approx({("ana", "boat"): 1, ("ana", "mill"): log(8) / log(64)})


def test_the_default_relatedness_by_hand():
    base = linker(("Ana", "boat", 3), ("Ana", "mill"), ("Ben", "mill"))
    surprise = log(3 * (5 + PRIOR_FACTS) / (4 * 3))
    assert pairs(base, [("Ana", 3)], [("boat", 3)]) == pytest.approx(
        {("ana", "boat"): 0.3 * (surprise - 1) * 3 / 4}
    )


def test_names_that_relate_to_everything_are_discounted():
    hubs = [(hub, f"Thing{i}") for hub in ("France", "Europe") for i in range(400)]
    found = pairs(
        linker(*hubs, ("France", "Europe"), ("Ana", "Ben")),
        [("France", 3), ("Ana", 3)],
        [("Europe", 3), ("Ben", 3)],
    )
    assert found.keys() == {("ana", "ben")}


def test_every_fact_of_a_hub_is_found():
    things = [f"Thing{i}" for i in range(200)]
    base = linker(*(("Hub", thing) for thing in things))
    entities = [entity for thing in things for entity in base.matches(thing.lower(), True)]
    assert sorted(base.related_names(base.matches("hub", True), entities)) == sorted(
        ("Hub", t) for t in things
    )


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_links_count_every_fact_and_ignore_sentence_order(seed):
    rng, words = random.Random(seed), [f"Name{i}" for i in range(8)]
    facts = list({(rng.choice(words), rng.choice(words)) for _ in range(20)})
    doc = document(*([(word, 3)] for word in words[:6]))
    expected = Counter(
        tuple(sorted((a.lower(), b.lower()))) for a, b in facts if a != b and {a, b} <= set(words[:6])
    )
    links = linker(*facts).link(doc).links
    assert {(link.first, link.second): link.facts for link in links if not link.via} == expected
    assert linker(*facts[::-1]).link(Document("doc", doc.sentences[::-1])).links == links


def test_counts_add_within_a_file_and_the_highest_stands_between_files():
    builder = TableBuilder(table(("a", "b", 5), ("a", "c", 1)))
    assert builder.add(
        "test",
        [Fact("a", "is", "c", 2), Fact("a", "is", "c", 1), Fact("x", "is", "y", 0), Fact("x", "is", "y", 0)],
    ) == (2, 0)
    builder.add("test", [Fact("a", "is", "b", 2), Fact("x", "is", "y", 0)])
    merged = builder.finish()
    (rows,) = merged.table.batches(10)
    found = {
        row[1] + row[3]: (row[4], added, raised)
        for row, added, raised in zip(rows, merged.added, merged.recounted, strict=True)
    }
    assert found == {"ab": (5, False, False), "ac": (3, False, True), "xy": (1, True, False)}
    assert merged.new == [1, 0]


def test_the_digest_names_the_facts_and_not_their_order():
    assert table(*FACTS).digest() == table(*FACTS[::-1]).digest() != table(*FACTS[1:]).digest()
