"""Each file past a limit is refused, in a process with little memory and time."""

import gzip
import json
import random
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pyarrow.parquet
import pytest

from coherence.nlp import parser
from coherence.readers import Passage, read_texts, streams, tables
from coherence.readers.pdf import MAX_PAGE_CHARACTERS, MAX_PAGES

CAPPED = """
import json, resource, sys
from coherence.readers import read_texts
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
print(json.dumps({text.id: getattr(text, "reason", "read") for text in read_texts(sys.argv[1:])}))
"""
CAUSES = {
    "long.txt": "more than 2,000,000 characters",
    "huge.txt": "more than 2,000,000 characters",
    "long.md": "more than 2,000,000 characters",
    "long-record": "more than 2,000,000 characters",
    "line.jsonl:1": "more than 16,000,000 characters",
    "after-line": "read",
    "line.csv": "more than 16,000,000 characters",
    "bomb.jsonl.gz": "unpacks to more than 100 times",
    "bomb.docx": "unpacks to more than 100 times",
    "bomb.xlsx": "unpacks to more than 100 times",
    "bomb.pdf": "unpacks to more than 100 times",
    "deep.json": "nested more than 100 deep",
    "deep.jsonl:1": "nested more than 100 deep",
    "deep.html": "nested more than 250 deep",
    "deep.md": "nested more than 100 deep",
    "tags.html": "more than 500,000 tags",
    "long.html": "more than 16,000,000 characters",
    "long.json": "more than 64,000,000 characters",
    "quote.csv": "a quote that is never closed",
    "line.conll": "more than 16,000,000 characters",
    "long.docx": "more than 64,000,000 bytes of XML",
    "pages.pdf": "more than 5,000 pages",
    "page.pdf": "a page has more than 100,000 characters",
    "bomb.parquet": "unpacks to more than 100 times",
}


def pdf(content, pages=1):
    packed, numbers = zlib.compress(content, 1), range(4, 4 + pages)
    kids = b" ".join(b"%d 0 R" % number for number in numbers)
    return (
        b"%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Pages/Kids[%b]/MediaBox[0 0 99 99]>> endobj\n"
        b"3 0 obj <</Filter/FlateDecode/Length %d>>\nstream\n%b\nendstream endobj\n"
        % (kids, len(packed), packed)
        + b"".join(b"%d 0 obj <</Type/Page/Contents 3 0 R>> endobj\n" % number for number in numbers)
        + b"trailer\n<</Root 1 0 R>>\n"
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_refusals_are_quick_and_small(write, tmp_path):
    long, spaces = "a" * (streams.MAX_DOCUMENT_CHARACTERS + 1), b" " * (streams.FREE_BYTES + 1)
    write("long.txt", long)
    with write("huge.txt", long * 2).open("ab") as huge:
        huge.truncate(2 << 30)
    write("long.md", long)
    write("long.jsonl", json.dumps({"id": "long-record", "text": long}))
    write("line.jsonl", long * 9 + '\n{"id": "after-line", "text": "Fine."}')
    write("line.csv", "text\n" + long * 9)
    write("bomb.jsonl.gz", gzip.compress(b" " * 1_000_000 + b"\n") * 2000)
    with zipfile.ZipFile(tmp_path / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", spaces)
    write("bomb.xlsx", (tmp_path / "bomb.docx").read_bytes())
    write("bomb.pdf", pdf(spaces))
    write("deep.json", "[" * 100_000)
    write("deep.jsonl", '{"text": "A.", "x": ' + "[" * 100 + "]" * 100 + "}")
    write("deep.html", "<div>" * 100_000 + "Lost.")
    write("deep.md", ">" * 10_000 + " Lost.")
    write("tags.html", "<p>" * 1_000_000)
    for name in "long.html", "long.json":
        with write(name, long).open("ab") as huge:
            huge.truncate(2 << 30)
    write("line.conll", long * 9)
    write("quote.csv", 'text\n"' + f"{long}\n" * 9)
    with zipfile.ZipFile(tmp_path / "long.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", spaces * 2)
        # Enough to keep the file within the limit on expansion.
        archive.writestr("word/media/picture", random.Random(0).randbytes(700_000))
    write("pages.pdf", pdf(b"", MAX_PAGES + 1))
    write("page.pdf", pdf(b"BT /F 9 Tf (%b) Tj ET" % (b"a" * (MAX_PAGE_CHARACTERS + 1))))
    table = pyarrow.table({"text": [spaces]})
    pyarrow.parquet.write_table(table, tmp_path / "bomb.parquet", compression="zstd")

    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)

    assert done.stderr == ""
    reasons = json.loads(done.stdout)
    assert {
        key: CAUSES[key] if CAUSES[key] in reason else reason for key, reason in reasons.items()
    } == CAUSES


def test_a_value_that_parquet_rows_share_is_not_unpacked_for_all_at_once(tmp_path):
    shared = pyarrow.DictionaryArray.from_arrays([0] * 64, ["a" * 10_000_000])
    table = pyarrow.table({"text": ["A."] * 64, "note": shared})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet", store_schema=False)
    before, texts = pyarrow.total_allocated_bytes(), read_texts([tmp_path / "a.parquet"])
    assert next(texts).content == "A."
    assert pyarrow.total_allocated_bytes() - before < 200_000_000


def test_a_sheet_with_too_many_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SHEET_ROWS", 9)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A10"] = "text", "A."
    book.save(tmp_path / "a.xlsx")
    [refusal] = read_texts([tmp_path / "a.xlsx"])
    assert "more than Excel's 9 rows" in refusal.reason


def test_a_document_with_too_many_sentences_is_refused():
    [refusal] = parser.Parser().parse(
        [Passage("a", "c", "Go.\n\nCome.\n\nStay.")], parser.LIMIT._replace(sentences=2)
    )
    assert "3 sentences, and the limit is 2" in str(refusal)


def test_files_at_the_limits_are_read(write):
    longest = random.Random(0).randbytes(streams.MAX_DOCUMENT_CHARACTERS // 2).hex()
    paths = [
        write("a.txt", longest),
        write("a.csv", "text\n" + longest),
        write("a.jsonl", '{"text": "A.", "x": ' + "[" * 99 + "]" * 99 + "}"),
        write("a.html", "<div>" * 248 + "A."),
        write("a.md", ">" * 98 + " A."),
    ]
    assert [text.content for text in read_texts(paths)] == [longest, longest, "A.", "A.", "A."]
