import random

import pytest
import rdflib

from kb_loaders import Alias, Fact, Options, Report, read

PREFIXES = """@prefix : <http://e.example/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
THESAURUS = [
    ":c_7 skos:broader :c_8 .",
    ":c_7 a skos:Concept ; skos:inScheme :boats .",
    ":c_7 xl:prefLabel :l1 .",
    ':l1 :source :log ; a xl:Label ; xl:literalForm "sloop"@en .',
    ":c_7 xl:altLabel _:b1 .",
    '_:b1 xl:literalForm "cutter"@en .',
    ':c_8 xl:prefLabel [ a xl:Label ; xl:literalForm "boat"@en ], [ xl:literalForm "Boot"@de ] .',
]
READ = {
    Fact("c 7", "broader", "c 8", 0),
    *(Alias("c 7", label) for label in ("sloop", "cutter", "sloop (preferred)")),
    Alias("c 8", "boat"),
}


@pytest.mark.parametrize("seed", range(8))
def test_skos_xl_in_any_order(load, seed):
    rows = random.Random(seed).sample(THESAURUS, len(THESAURUS))
    assert set(load(PREFIXES + "\n".join(rows)).items) == READ


@pytest.mark.parametrize("syntax", ["nt", "xml", "json-ld", "trig"])
def test_skos_xl_in_other_syntaxes(load, syntax):
    graph = rdflib.Graph().parse(data=PREFIXES + "\n".join(THESAURUS).replace(":source :log ; ", ""))
    assert set(load(graph.serialize(format=syntax)).items) == READ


def test_a_blank_label_belongs_to_its_file_and_a_named_one_to_all(tmp_path):
    (tmp_path / "a.ttl").write_text(PREFIXES + ":c_7 xl:prefLabel _:b1 .\n:c_8 xl:prefLabel :l2 .")
    (tmp_path / "b.ttl").write_text(PREFIXES + '_:b1 xl:literalForm "hut" .\n:l2 xl:literalForm "boat" .')
    options = Options()
    items = [item for name in ("a.ttl", "b.ttl") for item in read(tmp_path / name, options, Report())]
    assert items == [Alias("c 8", "boat")]


@pytest.mark.parametrize(
    ("predicate", "is_label"),
    [
        ("http://dbpedia.org/property/label", False),
        ("http://purl.org/ontology/mo/label", False),
        ("http://dbpedia.org/property/title", False),
        ("http://www.w3.org/2000/01/rdf-schema#label", True),
        ("http://www.w3.org/2004/02/skos/core#hiddenLabel", True),
        ("https://schema.org/name", True),
        ("http://xmlns.com/foaf/0.1/name", True),
        ("http://purl.org/dc/terms/title", True),
        ("http://www.geneontology.org/formats/oboInOwl#hasExactSynonym", True),
    ],
)
@pytest.mark.parametrize("row", ['<{0}> <{1}> "Harbour"@en .', '{0}\t{1}\t"Harbour"@en'])
def test_a_label_is_told_by_its_namespace(load, row, predicate, is_label):
    items, _ = load(row.format("http://e.example/Salt", predicate))
    assert items == [Alias("Salt", "Harbour")] * is_label


def test_the_preferred_label_is_in_the_first_language(load):
    rows = PREFIXES + ':Q7 rdfs:label "Boot"@de, "boat"@en .'
    assert load(rows, languages=("all",)).items[-1] == Alias("Q7", "boat (preferred)")
    assert load(rows, languages=("de", "en")).items[-1] == Alias("Q7", "Boot (preferred)")


def test_a_full_wikidata_dump_gives_only_facts_and_labels(load):
    items, report = load(
        """@prefix wd: <http://www.wikidata.org/entity/> .
        @prefix wdt: <http://www.wikidata.org/prop/direct/> .
        @prefix p: <http://www.wikidata.org/prop/> .
        @prefix ps: <http://www.wikidata.org/prop/statement/> .
        @prefix pq: <http://www.wikidata.org/prop/qualifier/> .
        @prefix s: <http://www.wikidata.org/entity/statement/> .
        @prefix wb: <http://wikiba.se/ontology#> .
        <https://www.wikidata.org/wiki/Special:EntityData/Q12> a schema:Dataset ; schema:about wd:Q12 .
        <https://en.wikipedia.org/wiki/Ida> a schema:Article ; schema:about wd:Q12 ;
            schema:isPartOf <https://en.wikipedia.org/> .
        wd:Q12 a wb:Item, <http://www.wikidata.org/prop/novalue/P40> ; rdfs:label "Ida"@en ;
            wdt:P7 wd:Q13 ; p:P7 s:Q12-ab ; wdt:P856 <https://ida.example/home> ;
            wdt:P22 <http://www.wikidata.org/.well-known/genid/ab12> ;
            <http://www.wikidata.org/prop/direct-normalized/P214> <http://viaf.example/12> .
        s:Q12-ab a wb:Statement ; wb:rank wb:NormalRank ; ps:P7 wd:Q13 ; pq:P8 wd:Q14 .
        wdt:P7 a owl:ObjectProperty .
        wd:P7 a wb:Property ; wb:directClaim wdt:P7 ; wb:claim p:P7 ; wdt:P31 wd:Q15 ; rdfs:label "owns"@en .
        """
    )
    assert items == [Alias("Q12", "Ida"), Fact("Q12", "P7", "Q13", 0), Alias("P7", "owns")]
    assert not report.examples
