"""Names as people write them, through the real parser."""

import pytest
from handmade import linker, parser

from coherence.explain.evidence import link_evidence
from coherence.graph import record
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.coreference import with_pronouns
from coherence.readers import Passage
from kb_loaders import Alias

VOSS = ("Mira Voss", "Tolvane (company)")
SHIPS = ("Aurora", "Norland Navy"), ("Borealis", "Norland Navy")


def linked(text, *facts, **options):
    [document] = parser.parse([Passage("a", "", text)])
    return linker(*facts, **options).link(resolve_aliases(document))


def entities(graph):
    return {entity for known in graph.known for entity in known.entities}


@pytest.mark.parametrize(
    "name",
    ["Voss", "Mr. Voss", "Dr Voss", "Chairman Voss", "Chief Executive Voss", "M. Voss", "M.K. Voss", "Mira K. Voss",
     "Mira Katrin Voss", "MIRA VOSS", "Voss's plan", "The young Voss", "Young Voss", "Prof. Mira Voss Jr.", "The Voss era"],
)  # fmt: skip
def test_a_person_is_reached(name):
    graph = linked(f"{name} won the award in spring. The judges praised Tolvane.", VOSS)
    assert len(graph.knowledge_edges().weight) == 1 and entities(graph) == set(VOSS)


@pytest.mark.parametrize(
    "name",
    ["Tolvane shares", "Tolvane Inc.", "Tolvane Holdings Ltd", "Tolvane S.A.", "TOLVANE", "Tolvane's board",
     "Troubled Tolvane", "The Portuguese Tolvane", "The Tolvane factory", "Tolvane Chairman Ruiz"],
)  # fmt: skip
def test_a_company_is_reached(name):
    assert len(linked(f"Mira Voss resigned. {name} did badly.", VOSS).knowledge_edges().weight) == 1


@pytest.mark.parametrize(
    "name", ["Peter Voss", "P. Voss", "Dr. Peter Voss", "Mira Ruiz", "Peter M. Voss", "Voss County"]
)
def test_another_person_is_not(name):
    graph = linked(f"{name} won the award. The judges praised Tolvane.", VOSS, Alias("Mira Voss", "Voss"))
    assert entities(graph) == {VOSS[1]}


def test_a_surname_means_whoever_the_text_has_named():
    assert not linked("Peter Voss spoke first. Later Mr. Voss praised the city. Tolvane grew.", VOSS).links


def test_an_alias_joins_two_sentences_and_says_so():
    facts = ("IBM", "Armonk"), Alias("IBM", "Big Blue")
    [[], [bridge]] = link_evidence(linked("IBM opened a lab. Critics mocked Big Blue.", *facts), None)
    assert [(f.subject, f.predicate, f.object) for f in bridge.facts] == [
        ("IBM", "is also called", "Big Blue")
    ]


@pytest.mark.parametrize("full", ["International Business Machines", "natural language processing"])
def test_an_acronym_that_the_text_defines_joins_its_sentences(full):
    short = "".join(word[0] for word in full.split()).upper()
    graph = linked(f"We studied {full} ({short}). Everyone talks about {short}. Few understand {full}.", VOSS)
    assert graph.adjacency.knowledge[1, 2] > 0 == graph.adjacency.shared[1, 2]
    assert with_pronouns(graph).adjacency.shared[1, 2] == 1


@pytest.mark.parametrize(
    ("rest", "meant"),
    [
        ("It is close to the Sun.", "planet"),
        ("No other planet is so small.", "planet"),
        ("It fills the thermometer.", "element"),
    ],
)
def test_the_document_chooses_among_namesakes(rest, meant):
    graph = linked(
        f"We studied Mercury. {rest}", ("Mercury (planet)", "Sun"), ("Mercury (element)", "thermometer")
    )
    assert graph.known_names["mercury"].entities == (f"Mercury ({meant})",)


def test_a_title_with_function_words_is_one_name():
    graph = linked(
        "Ana recorded Song of the North Sea. Ben liked it.",
        ("Song of the North Sea", "Ben"),
        ("North Sea", "Europe"),
    )
    assert entities(graph) == {"Song of the North Sea", "Ben"}
    assert record.from_json(record.to_json(graph)) == graph
    assert not any(sentence.detected for sentence in graph.without_knowledge().sentences)


def test_a_path_weighs_less_than_a_fact_and_never_crosses_a_hub():
    text = "The Aurora sailed at dawn. The Borealis stayed behind."
    [path], [fact] = linked(text, *SHIPS).links, linked(text, *SHIPS, ("Aurora", "Borealis")).links
    assert (path.via, fact.via) == ("Norland Navy", None) and 0 < path.relatedness < fact.relatedness / 2
    assert not linked(text, *SHIPS, *((f"Ship{i}", "Norland Navy") for i in range(70))).links
    assert not linked(text, *SHIPS, match="exact").links


def test_a_function_word_with_a_capital_is_no_name():
    graph = linked(
        "Tolvane grew. Its factory opened. Many workers came.", ("ITS", "Tolvane"), ("Many", "Tolvane")
    )
    assert entities(graph) == {"Tolvane"}
