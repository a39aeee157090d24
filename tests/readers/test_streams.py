import codecs
import gzip
import io
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.readers import Passage, read_texts
from coherence.readers.streams import InputFile

STORY = "Zoë’s boat sank.\r\nIt cost €90.\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_plain_text_is_decoded_and_otherwise_unchanged(write, caplog, encoding, pack):
    path = write("a.txt", pack(STORY.encode(encoding)))
    assert list(read_texts([path])) == [Passage("a.txt", "a", STORY)]
    assert ("read as Windows-1252" in caplog.text) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"Caf\xe9.", "Café."),
        (b"Plain.\n" * 30_000 + b"\x93Caf\xe9\x94", "Plain.\n" * 30_000 + "“Café”"),
        ("Łódź’s ".encode() + b"caf\xe9.", "Łódź’s café."),
        (b"GIF89a is a format.", "GIF89a is a format."),
        (b"The end.\x1a", "The end.\x1a"),
        ("“Go,” she said.".encode("utf-16-le"), "“Go,” she said."),
    ],
    ids=["short", "late accent", "stray byte", "like a picture", "control", "wide"],
)
def test_files_whose_start_misleads(content, expected):
    assert InputFile("a", io.BytesIO(content)).text(1_000_000) == expected


@settings(max_examples=50)
@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert InputFile("a", io.BytesIO(text.encode())).text(1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_pipe_gives_each_line_as_it_arrives(encoding):
    encode = codecs.getincrementalencoder(encoding)().encode
    out, into = os.pipe()
    with ThreadPoolExecutor() as pool, os.fdopen(out, "rb") as stream, os.fdopen(into, "wb", 0) as writer:
        writer.write(encode('{"text": "A."}\n'))
        lines = pool.submit(InputFile, "stdin", stream)
        try:
            lines = lines.result(20).lines()
            assert pool.submit(next, lines).result(20) == '{"text": "A."}\n'
            writer.write(encode("é\n"))
            assert pool.submit(next, lines).result(20) == "é\n"
        finally:
            writer.close()
