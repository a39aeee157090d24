import json

import pytest

from kb_loaders import Alias, Fact, LoaderError

Y = "http://yago-knowledge.org/resource/"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def test_yago4_ntriples(load):
    items, report = load(
        f"<{Y}Ida_O'Vale_Q90210> <http://schema.org/author> <{Y}Salt%2FPepper_(café)> .\n"
        f"<{Y}_Q5150> <http://schema.org/brand> <{Y}Comet_Q7> .\n"
        f"<{Y}A space> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://schema.org/TVSeries> .\n"
        f'<{Y}_Q5150> {LABEL} "The \\"Comet\\""@en-GB .\n'
        f'<{Y}_Q5150> {LABEL} "La Comète"@fr .\n'
        f'<{Y}_Q5150> <http://schema.org/text> "a <b> . # c" .\n'
        f"_:b1 <http://schema.org/author> <{Y}Ida> .\n"
        f'<< <{Y}A> <http://schema.org/spouse> <{Y}B> >> <http://schema.org/endDate> "1990" .\n'
        f"<{Y}Cut> <http://schema.org/author>\n"
    )
    assert items == [
        Fact("Ida O'Vale (Q90210)", "author", "Salt/Pepper (café)", 0),
        Fact("Q5150", "brand", "Comet Q7", 0),
        Fact("A space", "type", "TV series", 0),
        Alias("Q5150", 'The "Comet"'),
    ]
    assert report.formats == ["ntriples"]
    assert report.skipped == {
        "other language": 1,
        "literal": 1,
        "blank node": 1,
        "meta fact": 1,
        "bad row": 1,
    }
    assert "facts.txt, line 9: " in report.examples[0]


def test_yago3_turtle(load):
    items, report = load(
        f"@base <{Y}> .\n"
        "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n\n"
        "#@ <id_k1>\n"
        "<Ida_Vale>\t<actedIn>\t<Deep_Water:_Return> .\n"
        "<Ida_Vale>\t<created>\t<it/\\u0022Sale\\u0022> .\n"
        '<Ida_Vale>\t<wasBornOnDate>\t"1961-##-##"^^xsd:date .\n'
        "<Ida_Vale>\t<owns>\n"
        "<Ida_Vale>\t<owns>\t<Boat> .\n"
    )
    assert items == [
        Fact("Ida Vale", "actedIn", "Deep Water: Return", 0),
        Fact("Ida Vale", "created", '"Sale"', 0),
        Fact("Ida Vale", "owns", "Boat", 0),
    ]
    assert (report.formats, report.skipped) == (["turtle"], {"literal": 1, "bad row": 1})
    assert "line 8: a statement has no full stop" in report.examples[0]


def test_yago45_with_its_schema_first(load):
    items, report = load(
        f"@prefix yago: <{Y}> .\n"
        "schema:Boat a sh:NodeShape ;\n"
        "\tsh:property [\n\t\tsh:path schema:owner ;\n\t] ;\n"
        "\trdfs:subClassOf schema:WaterVehicle .\n\n"
        "yago:Ida_Vale\tschema:homeLocation\tyago:Zeedorp__u0028_port_U0029_\t.\n"
        "yago:Ida_Vale\tschema:worksFor\tyago:Vale_Inc._Q777\t.\n"
        'yago:Ida_Vale\tschema:alternateName\t"The Captain"@en\t.\n'
        "yago:Ida_Vale\towl:sameAs\twd:Q90210\t.\n"
        '<<\tyago:Ida_Vale\tschema:spouse\tyago:Tom\t>>\tschema:endDate\t"1990"^^xsd:gYear\t.\n'
    )
    assert items == [
        Fact("boat", "subClassOf", "water vehicle", 0),
        Fact("Ida Vale", "homeLocation", "Zeedorp (port)", 0),
        Fact("Ida Vale", "worksFor", "Vale Inc. (Q777)", 0),
        Alias("Ida Vale", "The Captain"),
    ]
    assert report.skipped == {"schema": 1, "blank node": 2, "web link": 1, "meta fact": 1}


def test_general_turtle(load, capfd, caplog):
    items, report = load(
        "PREFIX : <http://e.example/>\n"
        ":Ida :owns :Boat, :Hut ; # not the end.\n"
        '  :born "19##"^^xsd:date ;\n'
        '  :note """Ends a line with a dot.\n:Not :a :Fact .\n""" ;\n'
        "  rdfs:label 'Back\\\\slash'@en .\n"
        ":Ida :broken ] .\n"
        ":Tom a :Sailor.\n"
    )
    assert items == [
        Fact("Ida", "owns", "Boat", 0),
        Fact("Ida", "owns", "Hut", 0),
        Alias("Ida", "Back\\slash"),
        Fact("Tom", "type", "Sailor", 0),
    ]
    assert report.skipped == {"literal": 2, "bad row": 1}
    assert (capfd.readouterr(), caplog.records) == (("", ""), [])


E = "http://e.example/"
DOCUMENTS = {
    "rdf-xml": '<?xml version="1.0"?>\n'
    f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="{E}">'
    f'<rdf:Description rdf:about="{E}Zoë_Marsh"><e:owns rdf:resource="{E}Boat"/></rdf:Description></rdf:RDF>',
    "json-ld": json.dumps(
        {"@context": {"e": E}, "@id": "e:Zoë_Marsh", "e:owns": {"@id": "e:Boat"}}, indent=1
    ),
    "trig": f"@prefix e: <{E}> .\ne:graph {{\n  e:Zoë_Marsh e:owns e:Boat .\n}}\n",
    "trix": '<TriX xmlns="http://www.w3.org/2004/03/trix/trix-1/"><graph><triple>'
    f"<uri>{E}Zoë_Marsh</uri><uri>{E}owns</uri><uri>{E}Boat</uri></triple></graph></TriX>",
    "n3": f"@prefix e: <{E}> .\ne:Boat is e:owns of e:Zoë_Marsh .\n",
    "ntriples": f"<{E}Zo%C3%AB_Marsh> <{E}terms#owns> <{E}Boat> <{E}graph> .\n",
}


@pytest.mark.parametrize("kb_format", DOCUMENTS)
def test_other_rdf(load, kb_format):
    items, report = load(DOCUMENTS[kb_format], "facts.n3" if kb_format == "n3" else "facts")
    assert (items, report.formats) == ([Fact("Zoë Marsh", "owns", "Boat", 0)], [kb_format])


def test_a_dbpedia_redirect_is_an_alias_of_its_target(load):
    base = "http://dbpedia.org/"
    row = f"<{base}resource/OnOff> <{base}ontology/wikiPageRedirects> <{base}resource/On/Off> .\n"
    assert load(row).items == [Alias("On/Off", "OnOff")]


@pytest.mark.parametrize("wrap", [lambda uri: uri, lambda uri: [{}, uri], lambda uri: {"@import": uri}])
def test_a_json_ld_context_is_never_fetched(load, tmp_path, wrap):
    context = tmp_path / "context.json"
    context.write_text(json.dumps({"@context": {"e": E}}))
    with pytest.raises(LoaderError, match="is not fetched"):
        load(json.dumps({"@context": wrap(context.as_uri()), "@id": "e:Ida", "e:owns": {"@id": "e:Boat"}}))


def test_broken_xml_is_refused(load):
    with pytest.raises(LoaderError, match=r"facts\.txt: cannot be read as rdf-xml"):
        load(DOCUMENTS["rdf-xml"][:-20])


def test_json_ld_below_a_comment_is_refused_as_json(load):
    with pytest.raises(LoaderError, match="cannot be read as json-ld"):
        load('// exported\n[\n  {\n    "@id": "urn:a"\n  }\n]\n')


def test_a_json_ld_value_is_not_dropped_for_its_language_tag(load):
    with pytest.raises(LoaderError, match="language tag ' en '"):
        load(json.dumps({"@id": f"{E}Ida", f"{E}name": {"@value": "Ida Vale", "@language": " en "}}))
