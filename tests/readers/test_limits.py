"""Each file past a limit is refused, in a process with little memory and time."""

import gzip
import json
import random
import subprocess
import sys
import zipfile
import zlib

import pytest

from coherence.text.readers import limits, read_texts

CAPPED = """
import json, resource, sys
from coherence.text.readers import read_texts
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
}


def one_page_pdf(packed):
    return (
        b"%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        b"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>> endobj\n"
        b"4 0 obj <</Filter/FlateDecode/Length %d>>\nstream\n%b\nendstream endobj\n"
        b"trailer\n<</Root 1 0 R>>\n" % (len(packed), packed)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_refusals_are_quick_and_small(write, tmp_path):
    long, spaces = "a" * (limits.DOCUMENT_CHARACTERS + 1), b" " * (limits.FREE_BYTES + 1)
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
    write("bomb.pdf", one_page_pdf(zlib.compress(spaces)))
    write("deep.json", "[" * 100_000)
    write("deep.jsonl", '{"text": "A.", "x": ' + "[" * 100 + "]" * 100 + "}")
    write("deep.html", "<div>" * 100_000 + "Lost.")
    write("deep.md", ">" * 10_000 + " Lost.")
    write("tags.html", "<p>" * 1_000_000)

    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)

    assert done.stderr == ""
    reasons = json.loads(done.stdout)
    assert {
        key: CAUSES[key] if CAUSES[key] in reason else reason for key, reason in reasons.items()
    } == CAUSES


def test_files_at_the_limits_are_read(write):
    longest = random.Random(0).randbytes(limits.DOCUMENT_CHARACTERS // 2).hex()
    paths = [
        write("a.txt", longest),
        write("a.csv", "text\n" + longest),
        write("a.jsonl", '{"text": "A.", "x": ' + "[" * 99 + "]" * 99 + "}"),
        write("a.html", "<div>" * 248 + "A."),
        write("a.md", ">" * 98 + " A."),
    ]
    assert [text.content for text in read_texts(paths)] == [longest, longest, "A.", "A.", "A."]
