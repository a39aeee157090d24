"""A base of opaque ids with labels serves as one of names does."""

import random

import pytest
from handmade import document
from hypothesis import given, settings
from hypothesis import strategies as st

import coherence
from coherence.linking.index import LinkIndex
from coherence.linking.linker import Linker
from coherence.linking.table import TableBuilder
from kb_loaders import Alias, Fact, Options, Report, read

FACTS = [
    ("Marie Curie", "born in", "Warsaw"),
    ("Marie Curie", "studied in", "Paris"),
    ("Marie Curie", "married", "Pierre Curie"),
    ("Marie Curie", "won", "Nobel Prize"),
    ("Pierre Curie", "won", "Nobel Prize"),
    ("Warsaw", "capital of", "Poland"),
    ("Lisbon", "capital of", "Portugal"),
    ("Vasco da Gama", "sailed from", "Lisbon"),
]
TEXT = (
    "Marie Curie was born in Lisbon in 1867. Women could not attend the university there, so she moved to Paris "
    "to study physics. In the laboratory she met Pierre Curie, and the two were married in 1895. Their work on "
    "radioactivity earned them the Nobel Prize eight years later."
)


def index_of(items):
    builder = TableBuilder()
    builder.add("test", items)
    return LinkIndex.build(builder.finish().table)


@pytest.fixture
def wikidata(tmp_path, database):
    ids = {}
    rows = [
        "@prefix wd: <http://www.wikidata.org/entity/> .",
        "@prefix wdt: <http://www.wikidata.org/prop/direct/> .",
    ]
    for fact in FACTS:
        a, p, b = (
            ids.setdefault(word, f"{kind}{len(ids) + 1}") for kind, word in zip("QPQ", fact, strict=True)
        )
        rows.append(f"wd:{a} wdt:{p} wd:{b} .")
    rows += [
        f'wd:{id_} skos:altLabel "A {id_} too"@en ; rdfs:label "{word}"@en .' for word, id_ in ids.items()
    ]
    (tmp_path / "curie.ttl").write_text("\n".join(rows))
    coherence.ingest_kb([tmp_path / "curie.ttl"])


@pytest.mark.slow
def test_a_note_gives_preferred_labels_and_the_store_keeps_the_ids(wikidata):
    [explained] = coherence.explain(texts=TEXT)
    assert explained.sentences[0].note.endswith("Your base has: Marie Curie, born in, Warsaw.")
    assert [match.entity for match in coherence.kb_lookup("Warsaw").matches] == ["Q3"]
    assert coherence.query(
        "MATCH (:Entity {name: 'Q1'})-[f:FACT]->({name: 'Q3'}) RETURN f.predicate AS p"
    ) == [{"p": "P2"}]


def test_evidence_and_the_page_give_labels(wikidata):
    [explained] = coherence.explain(texts="Marie Curie left early. Poland was cold.", method="entity-graph")
    facts = [(fact.subject, fact.predicate, fact.object) for fact in explained.sentences[1].facts]
    assert facts == [FACTS[0], FACTS[5]]
    [arc] = explained._page_data["arcs"]
    assert arc["links"][0]["via"] == "Warsaw"


@pytest.mark.parametrize(
    ("local", "label", "shown"),
    [
        *(
            (id_, "sloop", "sloop")
            for id_ in ("Q7", "c_201", "c_8f3a9b1c", "GO_0008150", "DOID_162", "D012345")
        ),
        *((id_, "sloop", "sloop") for id_ in ("300012345", "sh85012345", "E12", "item-42", "m.0d3k14")),
        ("Apollo_11", "Apollo 11 mission", "Apollo 11"),
        ("U2", "U2", "U2"),
        ("Sea_Wren", "sloop", "Sea Wren"),
    ],
)
def test_what_is_shown(tmp_path, local, label, shown):
    iri = f"<http://e.example/{local}>"
    (path := tmp_path / "a.ttl").write_text(
        f'{iri} {iri} <urn:b> ; skos:altLabel "a" ; rdfs:label "{label}" .'
    )
    items = list(read(path, Options(), Report()))
    index = index_of(items)
    assert index.label(0) == index.label_of(items[0].subject) == shown


def test_a_predicate_finds_the_label_of_its_iri():
    index = index_of([Fact("oar", "BFO_0000050", "boat", 0), Alias("BFO 0000050", "part of")])
    assert index.predicate(index.neighbours(0)[1][0]) == "part of"


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from(["Q{}", "c {}"]))
def test_ids_link_as_their_labels_would(seed, form):
    rng = random.Random(seed)
    names = ["Ida Vale", "Tom Vale", "Sea Wren", "Zeedorp", "Baker", "baker", "oar", "Mercury (planet)"]
    ids = {name: form.format(number) for number, name in enumerate(names)}
    pairs = [rng.sample(names, 2) for _ in range(6)]
    named = index_of(Fact(a, "has", b, 0) for a, b in pairs)
    opaque = index_of([*(Fact(ids[a], "has", ids[b], 0) for a, b in pairs), *map(Alias, ids.values(), ids)])
    text = document(*([(phrase, 1)] for phrase in rng.sample([*names[:-1], "Vale", "Wren", "Mercury"], 5)))
    first, second = ([link[:4] for link in Linker(index).link(text).links] for index in (named, opaque))
    assert first == second
