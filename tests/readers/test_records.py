import csv
import datetime
import gzip
import io
import json

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coherence.errors import InputError
from coherence.readers import Passage, ReadOptions, read_records, read_texts
from coherence.readers.records import Origin, to_passages
from coherence.readers.tables import grid_rows

STORY = "The ferry, old and slow, left at noon; it came back at six."


def read(path, **options):
    return [
        (text.id, text.content if isinstance(text, Passage) else text.reason.removeprefix(str(path)))
        for text in read_texts([path], ReadOptions(**options))
    ]


def test_a_record_keeps_its_sentences_and_other_fields(write):
    record = {"id": 3.0, "text": "Unused.", "sentences": ["A. B", "c"], "orders": [[1, 0]], "r": float("nan")}
    assert list(read_texts([write("a.jsonl", json.dumps(record))])) == [
        Passage("3", "a", "A. B\nc", ("A. B", "c"), {"text": "Unused.", "orders": [[1, 0]], "r": None})
    ]


def test_a_bad_line_spoils_only_itself(write):
    lines = ['{"text": "A."}', "", "{oops", "7", '{"text": null}', '{"text": 1}', "{}", '{"text": "\u2028"}']
    found = read(write("a.jsonl", "\n".join(lines)))
    assert (found[0], found[-1]) == (("1", "A."), ("7", "\u2028"))
    causes = ["not valid JSON", "not a JSON object", "is null", "is not text", "has no 'sentences' or 'text'"]
    for line, ((_, reason), cause) in enumerate(zip(found[1:-1], causes, strict=True), 3):
        assert reason.startswith(f", line {line}: ")
        assert cause in reason


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.csv"])
def test_an_empty_file_is_called_empty(write, name):
    [refusal] = read_texts([write(name, "\n")])
    assert "holds no documents" in refusal.reason


def test_a_cut_archive_gives_what_it_holds_and_then_says_so(write):
    lines = "".join(json.dumps({"text": f"Day {day}."}) + "\n" for day in range(3000))
    found = read(write("a.jsonl.gz", gzip.compress(lines.encode())[:-20]))
    assert found[2000] == ("2001", "Day 2000.")
    assert "not a sound gzip" in found[-1][1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"id": "x", "text": "@"}]'),
        ("a.json", '{"ID": "x",\n"Text": "@"}'),
        ("a.json", '{"count": 1, "data": [{"id": "x", "text": "@"}]}'),
        ("a.jsonl", '[\n{"doc_id": "x", "title": "Ferry", "essay": "@"}\n]'),
        ("a.csv", 'id,text\nx,"@"'),
        ("a.csv", '\ufeffid;text\r\nx;"@"\r\n;\r\n'),
        ("a.csv", 'sep=;\nid;essay\nx;"@"'),
        ("a.csv", 'Essays, spring term\n\n,ID, Text ,\n0,x, "@",\n'),
        ("a.csv", 'Essays,,\nid,mark,essay\nx,3,"@"'),
        ("a.csv", "id|essay\nx|@"),
        ("a.tsv", "id\tessay\rx\t@\rid\tessay\r"),
    ],
)
def test_layouts(write, name, content):
    assert read(write(name, content.replace("@", STORY))) == [("x", STORY)]


@pytest.mark.parametrize("header", ["text", "essay"])
def test_a_single_column_keeps_its_commas(write, header):
    assert read(write("a.csv", f'{header}\n{STORY}\n"{STORY}"\n')) == [("1", STORY), ("2", STORY)]


def test_short_texts_are_found_when_nothing_else_has_words(write):
    assert read(write("a.csv", "pupil,answer\nAna,Rain fell. We left.")) == [("1", "Rain fell. We left.")]


def test_a_tsv_file_need_not_quote(write):
    path = write("a.tsv", 'id\ttext\na\t"Go," she said.\nb\t"It never ends.\nc\tFine.\n')
    assert read(path) == [("a", '"Go," she said.'), ("b", '"It never ends.'), ("c", "Fine.")]


def test_a_broken_csv_row_is_refused_not_cut(write):
    found = read(write("a.csv", 'id,text\na,One, two.\nb,"Open\nc,Fine.\nd,"Two\nlines."\n'))
    assert found[0][1].startswith(", line 2: it has more cells")
    assert found[1][1].startswith(", line 3: its quotes")
    assert found[2:] == [("c", "Fine."), ("d", "Two\nlines.")]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("draft\tfinal\n@\t@", {}, "several columns hold prose. Give --text-column one of: 'draft', 'final'"),
        ("a\tb\n1\t2", {}, "no column is named 'text'"),
        (
            "a\ttext\n1\t@",
            {"text_column": "body"},
            "no column 'body'. Give --text-column one of: 'a', 'text'",
        ),
        ("a\ttext\n1\t@", {"id_column": "key"}, "no column 'key'. Give --id-column"),
        ("1\t@\n2\t@", {}, "Add a header row"),
        ("text\ttext\n@\t@", {}, "two columns named 'text'"),
    ],
)
def test_an_unclear_table_is_refused(write, content, options, cause):
    [(_, reason)] = read(write("a.tsv", content.replace("@", STORY)), **options)
    assert cause in reason


def test_columns_can_be_named(write):
    path = write("a.csv", "id,Pupil,text,Final draft\n1,007,No.,Yes.")
    assert read(path, text_column="final draft", id_column="pupil") == [("007", "Yes.")]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a,;\t|"\n\r é', max_size=12), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_csv_writes_is_read_back(write, cells, separator):
    rows = [(f"d{index}", cell) for index, cell in enumerate(cells)]
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([("id", "text"), *rows])
    found = read(write("a.csv", out.getvalue()))
    assert [(key, text.lstrip(" ")) for key, text in found] == [(key, cell.lstrip(" ")) for key, cell in rows]


def test_excel(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Essays")
    for row in [
        ["Spring term"],
        [],
        ["id", "text", "due"],
        [1, "A._x000D_\nB.", datetime.date(2020, 5, 1)],
        [2],
    ]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert list(read_texts([tmp_path / "a.xlsx"])) == [
        Passage("1", "a", "A.\r\nB.", fields={"due": "2020-05-01"}),
        Passage("2", "a", "", fields={"due": ""}),
    ]
    assert "1 sheet(s) with no text column" in caplog.text


def test_parquet(tmp_path):
    table = pyarrow.table({"id": [5], "sentences": [["A.", "B."]], "day": [datetime.date(2020, 5, 1)]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert list(read_texts([tmp_path / "a.parquet"])) == [
        Passage("5", "a", "A.\nB.", ("A.", "B."), {"day": "2020-05-01"})
    ]


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pandas.RangeIndex(7, 11, 2, name="id"), ["7", "9"]),
        (pandas.Index(["x", "y"], name="id"), ["x", "y"]),
        (pandas.RangeIndex(2), ["1", "2"]),
    ],
)
def test_a_named_pandas_index_is_a_parquet_column(tmp_path, index, ids):
    pandas.DataFrame({"text": ["A.", "B."]}, index).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == list(zip(ids, ["A.", "B."], strict=True))


def test_parquet_with_two_text_columns_is_refused(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table([["A."], ["B."]], ["text", "text"]), tmp_path / "a.parquet")
    [(_, reason)] = read(tmp_path / "a.parquet")
    assert "two columns named 'text'" in reason


def test_read_records(write):
    path = write("a.csv", f'better,worse\n"{STORY}",B.\n')
    assert list(read_records(path)) == [{"better": STORY, "worse": "B."}]
    with pytest.raises(InputError, match=r"b\.jsonl, line 2: it is not valid JSON"):
        list(read_records(write("b.jsonl", '{"a": 1}\n{')))
    with pytest.raises(InputError, match="holds no records"):
        list(read_records(write("c.txt", "Hello.")))


@pytest.mark.parametrize("column", ["text", "body"])
def test_a_record_is_given_before_the_next_is_asked_for(column):
    options = ReadOptions(text_column=None if column == "text" else column)
    grid = iter([(1, ["id", column]), (2, ["a", "A."]), (3, ["b", "B."])])
    texts = to_passages(grid_rows(grid, "line", options), Origin("a", "a", "a"), options)
    assert next(texts).content == "A."
    assert next(grid) == (3, ["b", "B."])


def test_every_sheet_that_names_the_text_column_is_read(tmp_path):
    book = openpyxl.Workbook()
    for year in "2023", "2024":
        sheet = book.create_sheet(year)
        for row in ("id", "text"), (f"ana-{year}", "The ferry left."):
            sheet.append(row)
    book.save(tmp_path / "essays.xlsx")
    assert [text.id for text in read_texts([tmp_path / "essays.xlsx"])] == ["ana-2023", "ana-2024"]
