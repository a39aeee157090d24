import gzip

import pytest

from kb_loaders import Fact, LoaderError

RELEASE = (
    "1\tIda Vale\tsailed to\tthe Azores\tida vale\tsail to\tthe azores\t12\t0.97\thttp://x.example/a|b\n"
    '2\t" Salt\twas sung on\tMay 2 , 1990\t" salt\tbe sing on\tmay # , #\t1\t0.91\thttp://x.example/c\n'
    "3\t#\tis not\tna\t#\tbe not\tna\t3\t0.42\t" + "http://x.example/d|" * 5000 + "\n"
)


def test_release(load):
    items, report = load(RELEASE)
    assert items == [
        Fact("Ida Vale", "sailed to", "the Azores", 12),
        Fact('" Salt', "was sung on", "May 2 , 1990", 1),
        Fact("#", "is not", "na", 3),
    ]
    assert (report.formats, report.skipped) == (["reverb"], {})


def test_confidence_and_predicate_filters(load):
    items, report = load(RELEASE, min_confidence=0.91, exclude_predicates=("sailed to",))
    assert ([fact.subject for fact in items], report.skipped) == (['" Salt'], {"filtered": 2})


@pytest.mark.parametrize("count", ["1200", "1,200", "1.200", "1\u202f200", "1200.0", "１２００"])
def test_counts_as_spreadsheets_write_them(load, count):
    row = f"1\tIda\towns\ta boat\tida\town\ta boat\t{count}\t０,９\thttp://x.example/\n"
    assert load(row, min_confidence=0.5).items == [Fact("Ida", "owns", "a boat", 1200)]


def test_eight_columns_have_no_count(load):
    row = "7\tIda\towns\ta boat\tida\town\ta boat\t0.95\n"
    assert load(row, min_confidence=0.9).items == [Fact("Ida", "owns", "a boat", 0)]


def test_tool_output_counts_each_occurrence(load):
    row = (
        "log.txt\t4\tIda\towns\ta boat\t0\t1\t1\t2\t2\t4\t0.8\t"
        "Ida owns a boat .\tN V D N .\tB B B I O\tida\town\tboat\n"
    )
    items, report = load(row * 2)
    assert (items, report.formats) == ([Fact("Ida", "owns", "a boat", 1)] * 2, ["reverb-tool"])
    assert load(row, min_confidence=0.9).items == []


def test_cesi(load):
    row = '{"triple_norm": ["idavale", "own", "boat"], "triple": ["Ida Vale", "own", "a boat"]}\n'
    items, report = load("// made up\n" + row * 3 + '{"triple": ["Ida", 2, null]}\n')
    assert items == [Fact("Ida Vale", "own", "a boat", 1)] * 3
    assert (report.formats, report.skipped) == (["cesi"], {"bad row": 2})


def test_care_takes_names_from_the_files_beside_it(load, tmp_path):
    (tmp_path / "ent2id.txt").write_text("2\nida vale\t1\n1990\t0\n")
    (tmp_path / "rel2id.txt.gz").write_bytes(gzip.compress(b"1\nretired in\t0\n"))
    items, report = load("2\n1\t0\t0\n1\t0\t9\n", "train_trip.txt")
    assert items == [Fact("ida vale", "retired in", "1990", 0)]
    assert (report.formats, report.skipped) == (["care"], {"bad row": 1})


def test_care_without_its_id_files(load):
    with pytest.raises(LoaderError, match=r"ent2id\.txt is not beside it"):
        load("1\n1\t0\t0\n", "train_trip.txt")


@pytest.mark.parametrize("content", ["2\nida vale\t1\nrope, tar, and oars\t0\n", "0\tIda_Vale\n1\tZeedorp\n"])
def test_id_files_are_refused(load, content):
    with pytest.raises(LoaderError, match="names and their numbers, not triples"):
        load(content)
