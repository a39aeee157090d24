import io

import py7zr
import pytest

from kb_loaders import Alias, Fact, LoaderError

YAGO3 = (
    '\t<yagoTheme_demo>\t<hasGloss>\t"Made up, for a test"\t\n'
    "# a comment\n"
    "<id_k1_m2_n3>\t<Ida_Vale>\t<livesIn>\t<nl/Zeedorp_(gemeente)>\t\n"
    "\t<Ida_Vale>\t<created>\t<\\u0022Salt\\u0022_(Zoë_song)>\t\n"
    "\t<Ida_Vale>\t<worksAt>\t<KLM/Air_100%25>\t\n"
    "\t<Ida_Vale>\trdf:type\t<wordnet_sea_captain_110444194>\t\n"
    "\t<Ida_Vale>\trdf:type\t<wikicat_Dutch_sailors>\t\n"
    "\t<Ida_Vale>\trdf:type\towl:Thing\t\n"
    "\t<Ida_Vale>\trdf:type\t<yagoLegalActor>\t\n"
    "\t<geoentity_Gull_Rock_5521>\trdf:type\t<geoclass_rock_island>\t\n"
    '\t<Gull_Rock>\t<hasArea>\t"2.5"^^<m2>\t2.5\n'
    '\t<Ida_Vale>\t<redirectedFrom>\t"Captain \\u0022Ida\\u0022"@eng\t\n'
    '\t<Ida_Vale>\trdfs:label\t"Ida Vale"@eng\t\n'
    '\t<Ida_Vale>\trdfs:label\t"Kapitänin Ida"@deu\t\n'
    "\t<Ida_Vale>\t<hasWebsite>\t<http://ida.example/>\t\n"
    '\t<id_k1_m2_n3>\t<occursSince>\t"1988-##-##"^^xsd:date\t1988.0000\n'
    "<id_p4>\t<id_k1_m2_n3>\t<extractionSource>\t<Some_page>\t\n"
)


def test_yago3_tsv(load):
    items, report = load(YAGO3)
    assert items == [
        Fact("Ida Vale", "livesIn", "Zeedorp (gemeente)", 0),
        Fact("Ida Vale", "created", '"Salt" (Zoë song)', 0),
        Fact("Ida Vale", "worksAt", "KLM/Air 100%25", 0),
        Fact("Ida Vale", "type", "sea captain", 0),
        Fact("Ida Vale", "type", "Dutch sailors", 0),
        Fact("Gull Rock (5521)", "type", "rock island", 0),
        Alias("Ida Vale", 'Captain "Ida"'),
    ]
    assert report.formats == ["yago"]
    assert report.skipped == {
        "literal": 2,
        "schema": 2,
        "meta fact": 2,
        "web link": 1,
        "other language": 1,
        "label same as name": 1,
    }


@pytest.mark.parametrize(
    "row",
    [
        "\t<Ida_Vale>\t<playsFor>\t<Zeedorp_F.C.>",
        "<Ida_Vale>\t<playsFor>\t<Zeedorp_F.C.>",
        "<Ida_Vale>\t<playsFor>\t<Zeedorp_F.C.>.",
        '<Ida_Vale>\t<playsFor>\t<Zeedorp_F.C.>\t<occursUntil>\t"1999-##-##"',
        "Ida_Vale\tplaysFor\tZeedorp_F.C.",
        "fr/Ida_Vale\tplaysFor\tZeedorp_F.C.",
        "<id_9>,<Ida_Vale>,<playsFor>,<Zeedorp_F.C.>,",
        '""\t"<Ida_Vale>"\t"<playsFor>"\t"<Zeedorp_F.C.>"\t""',
    ],
)
def test_samples_and_benchmarks(load, row):
    assert load(row + "\n").items == [Fact("Ida Vale", "playsFor", "Zeedorp F.C.", 0)]


@pytest.mark.parametrize(
    ("identifier", "name"),
    [
        ("Left\\Right", "Left\\Right"),
        ("Audi_Q400", "Audi Q400"),
        ("Cafe\u0301_Noir", "Café Noir"),
        ("Smile_\\ud83d\\ude00", "Smile 😀"),
        ("Two__gaps_", "Two gaps"),
        ("Tab\\u0009inside", "Tab inside"),
        ("X" * 500, "X" * 500),
    ],
)
def test_names(load, identifier, name):
    assert load(f"\t<{identifier}>\t<owns>\t<Boat>\t\n").items == [Fact(name, "owns", "Boat", 0)]


@pytest.mark.parametrize("identifier", ["", "_", "X" * 501, "Bell\\u0007", "Half\\ud83d", "Nul\0"])
def test_impossible_names_are_bad_rows(load, identifier):
    items, report = load(f"\t<Ida>\t<owns>\t<Boat>\t\n\t<{identifier}>\t<owns>\t<Boat>\t\n")
    assert (len(items), report.skipped) == (1, {"bad row": 1})


def test_an_unknown_id_does_not_shift_the_columns(load):
    items, report = load("<id_1>\t<Ida>\t<owns>\t<Boat>\t\n<fact2>\t<Ida>\t<owns>\t<Hut>\t\n")
    assert (items, report.skipped) == ([Fact("Ida", "owns", "Boat", 0)], {"bad row": 1})


def test_yago2_native_takes_the_predicate_from_the_file_name(load):
    items, report = load(
        "41\tIda_Vale\tZeedorp\n42\tIda_Vale\t1961-04-##\n43\t#41\tGull_Rock\n", "livesin.tsv"
    )
    assert items == [Fact("Ida Vale", "livesIn", "Zeedorp", 0)]
    assert (report.formats, report.skipped) == (["yago2-native"], {"literal": 1, "meta fact": 1})


def test_yago2_means_gives_aliases(load):
    assert load('#7\t"The Captain"\tIda_Vale\n', "means.tsv").items == [Alias("Ida Vale", "The Captain")]


def test_yago2_internal_files_are_refused(load):
    with pytest.raises(LoaderError, match="internal"):
        load("#7\tIda_Vale\tZeedorp\n", "_bookkeeping.tsv")


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"predicates": ("LIVESIN",)}, ["Zeedorp (gemeente)", 'Captain "Ida"']),
        (
            {"exclude_predicates": ("rdf:type", "<created>", "redirectedFrom")},
            ["Zeedorp (gemeente)", "KLM/Air 100%25"],
        ),
        ({"predicates": ("none",), "languages": ("de",)}, ["Kapitänin Ida"]),
        ({"predicates": ("none",), "languages": ("all",)}, ['Captain "Ida"', "Kapitänin Ida"]),
    ],
)
def test_filters(load, options, kept):
    items, _ = load(YAGO3, **options)
    assert [item.object if isinstance(item, Fact) else item.alias for item in items] == kept


THEMES = {
    "yagoFacts.tsv": "<id_1>\t<Ida_Vale>\t<livesIn>\t<Zeedorp>\t\n",
    "yagoLabels.tsv": '<id_2>\t<Ida_Vale>\tskos:prefLabel\t"Captain Vale"@eng\t\n',
    "yagoWikipediaInfo_en.tsv": "\t<Ida_Vale>\t<linksTo>\t<Rope>\t\n",
    "yagoInfoboxAttributes_en.tsv": '<id_3>\t<Ida_Vale>\t<infobox/en/name>\t"[[Ida]]"@en\t\n',
}


def test_a_whole_download_loads_its_facts_and_labels_packed_or_not(load):
    packed = io.BytesIO()
    with py7zr.SevenZipFile(packed, "w") as archive:
        for name, rows in THEMES.items():
            archive.writestr(rows, name)
    expected = [Fact("Ida Vale", "livesIn", "Zeedorp", 0), Alias("Ida Vale", "Captain Vale")]
    items, report = load(packed.getvalue())
    assert (items, len(report.notes)) == (expected, 2)
    assert [item for name, rows in THEMES.items() for item in load(rows, name).items] == expected
    asked = load(packed.getvalue(), predicates=("linksTo",)).items
    assert asked == [expected[1], Fact("Ida Vale", "linksTo", "Rope", 0)]
