import csv
import io
import unicodedata

import pytest

from kb_loaders import Alias, Fact, LoaderError

ROWS = [
    ("Zoë Marsh", "works for", "Vale, Sons; Co"),
    ("Zoë Marsh", "wrote", 'The "Salt" Road'),
    ("#", "is read as", "km/h"),
]
FACTS = [Fact(*row, 0) for row in ROWS]
HEADER = ("Subject", "Predicate", "Object")
TSV = "".join("\t".join(row) + "\n" for row in ROWS)


def saved(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


SAME_FACTS = {
    "tsv": TSV,
    "no last line end": TSV.rstrip(),
    "crlf": TSV.replace("\n", "\r\n"),
    "cr": TSV.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", TSV),
    "odd spaces": TSV.replace(" ", "\u00a0").replace("\t", " \t "),
    "comment": "# my facts\n" + TSV,
    "csv": saved(ROWS),
    "header": saved([HEADER, *ROWS]),
    "semicolons": "sep=;\r\n" + saved([HEADER, *ROWS], delimiter=";"),
    "all quoted": saved([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "quoted tabs": saved([HEADER, *ROWS], delimiter="\t"),
    "title and padding": saved(
        [("My facts", "", "", ""), *((*row, "") for row in [HEADER, *ROWS]), [""] * 4]
    ),
    "other order": saved([("tail", "relation", "head"), *(row[::-1] for row in ROWS)]),
    "verb": saved([("Subject", "Verb", "Object"), *ROWS]),
    "header twice": saved([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "break in a cell": saved(ROWS).replace("Sons; ", "Sons;\n"),
    "break in a tabbed cell": saved(ROWS, delimiter="\t").replace("Vale, Sons; Co", '"Vale,\nSons;\tCo"'),
    **{
        encoding: TSV.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("form", SAME_FACTS)
def test_every_way_of_saving_gives_the_same_facts(load, form):
    items, report = load(SAME_FACTS[form])
    assert (items, report.formats, report.skipped) == (FACTS, ["triples"], {})
    assert len(report.notes) == (form == "cp1252")


def test_confidence_and_count_columns(load):
    table = "source,subject,relation,object,score,count\nlog,Ida,owns,boat,90%,3\nlog,Ida,owns,hut,0.2,1\n"
    items, report = load(table, min_confidence=0.5)
    assert (items, report.skipped) == ([Fact("Ida", "owns", "boat", 3)], {"filtered": 1})


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("7,boat,Ida,owns\n", ("id", "object", "subject", "predicate")),
        ("Ida,owns,boat,since May\n", ("subject", "predicate", "object")),
        ("Thing,Owner,Link\nboat,Ida,owns\n", ("owner", "link", "thing")),
    ],
)
def test_columns(load, content, columns):
    assert load(content, columns=columns).items == [Fact("Ida", "owns", "boat", 0)]


def test_names_and_aliases_in_plain_cells(load):
    items, report = load(
        "Ida_Vale\t/people/person/profession\twordnet_sailor_110546633\n"
        "Ida_Vale\talias\tThe Captain\n"
        "Ida_Vale\tlabel\tHarbour Records\n"
        'Ida_Vale\tborn\t"1961"^^xsd:gYear\n'
        '"Salt"_(song)\trdf:type\thttp://e.example/Sea_shanty\n'
    )
    assert items == [
        Fact("Ida Vale", "profession", "sailor", 0),
        Alias("Ida Vale", "The Captain"),
        Fact("Ida Vale", "label", "Harbour Records", 0),
        Fact('"Salt" (song)', "type", "Sea shanty", 0),
    ]
    assert report.skipped == {"literal": 1}


def test_conceptnet_relation_first(load):
    assert load("UsedFor\toar\trow a boat\nNotCapableOf\tanchor\tfloat\n").items == [
        Fact("oar", "UsedFor", "row a boat", 0),
        Fact("anchor", "NotCapableOf", "float", 0),
    ]


def test_conceptnet_dump(load):
    items, report = load(
        '/a/1\t/r/PartOf\t/c/en/main_sail/n\t/c/en/boat\t{"weight": 2.0}\n'
        '/a/2\t/r/PartOf\t/c/en/oar\t/c/en/boat\t{"weight": 0.1}\n'
        '/a/3\t/r/Synonym\t/c/fr/rame\t/c/en/oar\t{"weight": 1.0}\n'
        '/a/4\t/r/ExternalURL\t/c/en/oar\thttp://e.example/oar\t{"weight": 1.0}\n',
        min_confidence=1.0,
    )
    assert (items, report.formats) == ([Fact("main sail", "PartOf", "boat", 0)], ["conceptnet"])
    assert report.skipped == {"filtered": 1, "other language": 1, "web link": 1}


def test_bad_rows_are_counted_and_the_first_are_shown(load, tmp_path):
    items, report = load(TSV.encode() * 3 + b"Ida\towns\n" + b"Ida\towns\tb\x01at\n" + b"\towns\tboat\n" * 5)
    assert (items, report.skipped) == (FACTS * 3, {"bad row": 7})
    assert len(report.examples) == 5
    path = tmp_path / "facts.txt"
    assert report.examples[0] == f"{path}, line 10: expected 3 columns, found 2: 'Ida\\towns'"
    assert report.examples[1].startswith(f"{path}, line 11: a name holds a control character")


def test_a_stray_quote_spoils_only_its_row(load):
    items, report = load('Ida,owns,boat\nIda,wrote,"Salt\nIda,owns,hut\n')
    assert [fact.object for fact in items] == ["boat", "hut"]
    assert "line 2: a quote is not closed" in report.examples[0]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        ("Just a sentence.\n", {}, "no rows of three or more columns"),
        (bytes(range(256)) * 4, {}, "binary"),
        ("<!DOCTYPE html><html>Not found</html>", {}, "web page"),
        ('// note\n{"a": 1, "b": 2, "c": 3}\n', {}, "JSON, but not"),
        ("7\tIda\towns\tboat\n", {}, "4 columns and no header"),
        ("Ida\tZeedorp\tlivesIn\nTom\tBergen\tlivesIn\n", {}, "last column looks like the predicate"),
        ("Source,Target,Type\nIda,boat,owns\n", {}, "'Source,Target,Type' names no predicate"),
        ("subject,predicate,score\nIda,owns,0.5\n", {}, "names no object"),
        ("boat\toar\tPartOf\n", {}, "last column looks like the predicate"),
        (TSV + "Ida\n" * 4, {}, "4 of 7 rows read are bad"),
        (TSV, {"kb_format": "reverb"}, "bad as reverb"),
        (TSV, {"kb_format": "xls"}, "unknown layout"),
        (TSV, {"columns": ("a", "b", "c")}, "fits neither way"),
        (TSV, {"columns": ("s", "p", "o"), "kb_format": "yago"}, "fixed columns"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, content, options, cause):
    with pytest.raises(LoaderError, match=rf"facts\.txt: .*{cause}"):
        load(content, **options)


def test_a_first_accent_far_into_a_windows_file(load):
    items, report = load((b"Ida\towns\t" + b"boat" * 100 + b"\n") * 3000 + b"Zo\xeb\towns\tcaf\xe9\n")
    assert items[-1] == ("Zoë", "owns", "café", 0)
    assert len(report.notes) == 1


def test_numbers_and_dates_are_not_entities(load):
    values = "1990|-3.5|1,200|1 200,50 €|$4 million|12%|1e-9|1990-03-12|12/03/1990|12.3.90|12 March 1990"
    values += "|March 12th, 1990|12-Mar-90|May 1968|1990-03-12T08:00:00Z|8:30 pm|1790-##-##"
    names = ["3M", "7-Eleven", "Apollo 11", "May", "1984 (novel)", "50 Cent", "Mars 3"]
    rows = "".join(f'Ida,has,"{cell}"\n' for cell in [*values.split("|"), *names])
    items, report = load(rows + "1990,saw,Ida\n")
    assert [item.object for item in items] == names
    assert report.skipped == {"literal": 18}


@pytest.mark.parametrize(
    "header", ["subject,type,object", "Entity,Attribute,Value", "node_a,edge,node_b", "drug,relation,disease"]
)
def test_a_header_in_other_words_is_no_fact(load, header):
    items, report = load(f"{header}\nIda,owns,boat\n")
    assert (items, report.notes) == ([Fact("Ida", "owns", "boat", 0)], [])


def test_a_predicate_that_is_headed_last_is_refused(load):
    with pytest.raises(LoaderError, match="last column looks like the predicate"):
        load("item,value,type\nIda,boat,owns\n")


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("drug,effect,disease", "Zorvil,treats,gout\n"),
        ("drug,effect,disease", "zorvil,treats,gout\npemtan,causes,mumps\n"),
        ("Person,Role,Firm", "Ida,Chair,Tolv\nTom,Chair,Gull\n"),
        ("person,works for,firm", "Ida,chairs,Tolv\nTom,owns,Gull\nBo,left,Gull\n"),
    ],
)
def test_a_first_row_that_looks_like_a_header_is_refused_until_columns_says(load, header, rows):
    table = f"{header}\n{rows}"
    with pytest.raises(LoaderError, match=f"'{header}', looks like a header.*--columns"):
        load(table)
    facts = load(rows).items
    assert load(table, columns=tuple(header.split(","))).items == facts
    assert load(table, columns=("subject", "predicate", "object")).items[1:] == facts
