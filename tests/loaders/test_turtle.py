import random

import pyoxigraph
import pytest

from kb_loaders import Alias, Fact, LoaderError, Options, Report, read

E = "http://e.example/"
OWNS = Fact("Ida", "owns", "Boat", 0)


@pytest.mark.parametrize(
    "document",
    [
        f"@base <{E}fleet/list.ttl> .\n<Ida> <owns> <Boat> .",
        f"BASE <{E}a/b>\nBASE <../c/>\nPREFIX : <d#>\n<Ida> :owns </Boat> .",
        "<#Ida> <#owns> <./Boat> .\n<> <#about> <#Ida> .",
        f"@prefix\n e:\n <{E}>\n . e:Ida\ne:owns\ne:Boat\n.",
        f"PREFIX a: <{E}> PREFIX é·: <{E}>\na:Ida é·:owns a:Boat .",
        f'VERSION "1.2"\nPREFIX : <{E}>\n:Ida :owns :Boat {{| :says :Tom |}} .',
        f"@prefix : <{E}> .\n:Ida :owns :Boat ~ :claim {{|\n  :says :Tom ;\n  :since 1990\n|}} .",
        f"@prefix : <{E}> .\n<< :Tom :owns :Hut >> :says :Ida ;\n  :since 1990 .\n:Ida :owns :Boat .",
        f"@prefix : <{E}> .\n<< :Tom :owns :Hut >> :says :Ida . :Ida :owns :Boat .",
        f'@prefix : <{E}> .\n:Tom :doubts <<( :Tom :owns :Hut )>> .\n:Ida :owns :Boat ; :motto "Go"@en--ltr .',
        f"[] <{E}p> (\n<{E}a> <{E}b>\n) .\n<{E}Ida> <{E}owns> <{E}Boat> .",
    ],
)
def test_valid_turtle(load, document):
    items, report = load(document, "facts.ttl")
    assert (items, report.examples) == ([OWNS], [])


def test_line_breaks_between_tokens_change_nothing(load):
    tokens = (
        f"@prefix : <{E}> . BASE <{E}x/y> PREFIX q: <z#> :A :p :B , q:C ; a <D> . << :A :p :E >> :p :F . "
        ":G :p :H {| :p :I |} ; :n 1.5 , '''a.#''' . [ :p :J ] :p ( :K :L :M ) . <N> <p> <../O> . :P :p :Q ."
    ).split()
    assert len(list(pyoxigraph.parse(" ".join(tokens), pyoxigraph.RdfFormat.TURTLE))) > 10
    rng = random.Random(0)
    for _ in range(150):
        document = "".join(token + rng.choice([" ", " ", " ", "\t", "\n", " # .\n"]) for token in tokens)
        items, report = load(document, "facts.ttl")
        assert [item.subject + item.object for item in items] == ["AB", "AC", "AD", "GH", "NO", "PQ"], (
            document
        )
        assert not report.examples, document


def test_a_triple_term_in_ntriples_is_a_meta_fact(load):
    items, report = load(
        f"<{E}Ida> <{E}owns> <{E}Boat> .\n_:r <{E}p> <<( <{E}a> <{E}b> <{E}c> )>> .\n", "a.nt"
    )
    assert (items, report.skipped) == ([OWNS], {"meta fact": 1})


def test_deep_nesting_is_a_bad_row(load):
    deep = ":a :p " + "<<( :a :p " * 50_000 + ":b" + " )>>" * 50_000
    items, report = load(f"@prefix : <{E}> .\n{deep} .\n:Ida :owns :Boat .\n")
    assert (items, report.skipped) == ([OWNS], {"bad row": 1})


def test_two_iris_are_two_entities_in_one_file_or_two(tmp_path):
    (tmp_path / "a.nt").write_text(
        f"<{E}planet/Mercury> <{E}near> <{E}planet/1> .\n<{E}god/Mercury> <{E}near> <{E}god/1> .\n"
    )
    (tmp_path / "b.csv").write_text(f"{E}god/Mercury,alias,Hermes\n{E}planet/Mercury,near,{E}metal/Mercury\n")
    options = Options()
    assert [item for name in ("a.nt", "b.csv") for item in read(tmp_path / name, options, Report())] == [
        Fact("Mercury", "near", f"1 ({E}planet/1)", 0),
        Fact(f"Mercury ({E}god/Mercury)", "near", f"1 ({E}god/1)", 0),
        Alias(f"Mercury ({E}god/Mercury)", "Hermes"),
        Fact("Mercury", "near", f"Mercury ({E}metal/Mercury)", 0),
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"$HDT\x01<http://purl.org/HDT/hdt#HDTv1>\0", "HDT"),
        (b"\x28\xb5\x2f\xfd\x04\x58", "Zstandard"),
        (b"PAR1\x15\x04", "Parquet"),
        (
            '<?xml version="1.0"?>\n<Ontology xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>',
            "OWL/XML",
        ),
        (f"# Boats\nPrefix(:=<{E}>)\nOntology(\n)", "OWL functional"),
        (f"Prefix: : <{E}>\nClass: Boat", "OWL Manchester"),
        ("format-version: 1.2\n\n[Term]\nid: B:1", "OBO"),
        ("<graphml><graph/></graphml>", "GraphML"),
        ("word(1,2,'boat').\nword(2,1,'hut').\n", "Prolog"),
        (
            "@prefix o: <http://www.w3.org/ns/lemon/ontolex#> .\n@prefix w: <https://e.example/schemas/wn#> .",
            "WordNet's RDF",
        ),
    ],
)
def test_a_format_that_is_not_read_is_named(load, content, named):
    with pytest.raises(LoaderError, match=f"{named}.* not read"):
        load(content)
