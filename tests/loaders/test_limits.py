"""Each oversized input is read in a process of its own, under a cap on memory and processor time."""

import bz2
import gzip
import io
import subprocess
import sys
import zipfile

import py7zr
import pytest

from kb_loaders import LoaderError, Options, Report, read

ROW = b"Ida\towns\tboat\n"
CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from kb_loaders import *
try:
    print(sum(1 for _ in read(pathlib.Path(sys.argv[1]), Options(), Report())), "facts")
except LoaderError as error:
    print(error)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")


def capped(tmp_path, content, megabytes=400):
    path = tmp_path / "input"
    path.write_bytes(content)
    command = [sys.executable, "-c", CAPPED, path, str(megabytes)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def padded_rows(megabytes):
    return (ROW.rstrip() + b" " * 100_000 + b"\n") * 10 * megabytes


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return out.getvalue()


def seven_zip_bomb():
    out = io.BytesIO()
    with py7zr.SevenZipFile(out, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}]) as archive:
        archive.writestr(padded_rows(24), "a.tsv")
    return out.getvalue()


def nested(layers):
    return gzip.compress(nested(layers - 1)) if layers else ROW


def entity_bomb():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    return (
        f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        "<rdf:Description><rdf:value>&e10;</rdf:value></rdf:Description></rdf:RDF>"
    ).encode()


OVERSIZED = {
    "line": (lambda: ROW + b"x" * 4_000_001, "line 2 is longer than"),
    "gzip": (lambda: gzip.compress(padded_rows(1)) * 5000, "more than 200 times"),
    "bzip2": (lambda: bz2.compress(padded_rows(1)) * 5000, "more than 200 times"),
    "zip": (lambda: zip_of([("README", padded_rows(24))]), "more than 200 times"),
    "7z": (seven_zip_bomb, "more than 200 times"),
    "nesting": (lambda: nested(5), "more than 4 layers deep"),
    "members": (lambda: zip_of((f"._{n}", b"") for n in range(10_001)), "more than 10,000 files"),
    "xml entities": (entity_bomb, "entity that refers to"),
    "json depth": (lambda: b'{"@graph":' + b"[" * 100_000, "cannot be read as json-ld"),
    "turtle statement": (
        lambda: b'@prefix : <urn:a:> .\n:a :b """' + padded_rows(5),
        "a statement is longer than",
    ),
}


@linux_only
@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind in ("gzip", "bzip2"))) for kind in OVERSIZED]
)
def test_oversized_input_is_refused(tmp_path, kind):
    make, cause = OVERSIZED[kind]
    assert cause in capped(tmp_path, make())


@linux_only
@pytest.mark.slow
def test_a_file_larger_than_memory_streams(tmp_path):
    assert capped(tmp_path, padded_rows(100), megabytes=90) == "1000 facts\n"


@linux_only
def test_long_cells_take_linear_time(tmp_path):
    quotes, hashes = b'"^^' * 100_000 + b" x\n", b"1#" * 100_000 + b" x\n"
    members = [
        ("a.tsv", ROW * 2 + b"Ida\towns\t" + quotes),
        ("b.tsv", b"<Ida>\t<owns>\t<Boat>\n" * 2 + b"<Ida>\trdfs:label\t" + quotes),
        ("owns.tsv", b"#1\tIda\tBoat\n" * 2 + b"#2\tIda\t" + hashes),
    ]
    assert capped(tmp_path, zip_of(members)) == "6 facts\n"


def test_four_layers_are_allowed(load):
    assert len(load(nested(4)).items) == 1


def test_a_layout_that_is_read_whole_has_a_size_limit(load, monkeypatch):
    monkeypatch.setattr("kb_loaders.decoding.MAX_IN_MEMORY", 1_000_000)
    with pytest.raises(LoaderError, match="may hold 1 MB"):
        load('{"@id": "urn:a"' + " " * 1_000_000 + "}")


def test_an_id_table_has_a_size_limit(load, tmp_path, monkeypatch):
    monkeypatch.setattr("kb_loaders.reader.MAX_IN_MEMORY", 1_000_000)
    (tmp_path / "ent2id.txt").write_text("a" * 1_000_000 + "\t0\n")
    with pytest.raises(LoaderError, match="the id tables may hold 1 MB"):
        load("0\t0\t0\n")


def test_a_mostly_bad_file_is_refused_early(tmp_path):
    path = tmp_path / "input"
    path.write_bytes(ROW * 10 + b"not a row at all\n" * 200_000)
    report = Report()
    with pytest.raises(LoaderError, match="rows read are bad"):
        next(read(path, Options(), report))
    assert report.rows < 10_000
