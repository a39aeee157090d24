"""Fuzz layout detection and every line parser of kb_loaders.

    python fuzz/kb_files.py -max_total_time=300 -timeout=10

The first byte of an input picks the options, and the rest is the file. Any input must give sound
names or a LoaderError.
"""

import sys
import tempfile
import unicodedata
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kb_loaders"]):
    from kb_loaders import FORMATS, LoaderError, Options, Report, read

OPTIONS = [
    Options(),
    Options(min_confidence=0.5, exclude_predicates=("p",), languages=("all",)),
    Options(columns=("id", "object", "predicate", "subject", "count")),
    Options(columns=("a", "b", "c")),
    *(Options(kb_format=kb_format) for kb_format in FORMATS),
]
SEEDS = [
    '<id_1>\t<de/A_\\u0022>\t<p>\t<wordnet_b_100000001>\t\n\t<A>\trdfs:label\t"B"@eng\t\n\t<A>\t<p>\t<B>\t\n',
    "#1\tA_b\tgeoentity_C_12\n#2\t#1\t1999-##-##\n",
    '<http://yago-knowledge.org/resource/A%2F_Q123> <http://schema.org/name> "a\\n"@en .\n_:b <p> <o> .',
    '@base <urn:b/> .\n@prefix : <urn:a:> .\n:a :p [ :q 1 ] ;\n :r """x\n""", :c .\nyago:A_u0028_ a :B .',
    '1\tA\tr\t" B\ta\tr\tb\t1,200\t0.9\thttp://x.example/\n',
    "f\t1\tA\tr\tB\t0\t1\t1\t2\t2\t3\t0.8\tA r B\tN\tO\ta\tr\tb\n",
    '{"triple": ["A", "r", "\\u00e9"]}\n',
    "2\n0\t0\t1\n",
    '/a/1\t/r/IsA\t/c/en/a_b/n\t/c/en/c\t{"weight": 1.0}\n',
    'Title\nsubject;predicate;object;score;count\n"A;\n""b";alias;C;0,9;2\nA;p;"1"^^x;90%;\n',
    'IsA\ta\t"b, c"\t1.0\n',
]


def check(path: Path, data: bytes) -> None:
    if not data:
        return
    path.write_bytes(data[1:])
    report = Report()
    try:
        items = list(read(path, OPTIONS[data[0] % len(OPTIONS)], report))
    except LoaderError:
        return
    assert report.rows == len(items) + report.skipped.total()
    for message in report.examples:
        message.encode()
    for name in (name for item in items for name in item[:3]):
        assert 0 < len(name) <= 500
        assert name == " ".join(name.split()) == unicodedata.normalize("NFC", name)
        assert all(unicodedata.category(character) not in ("Cc", "Cs") for character in name)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ent2id.txt").write_text("2\na\t0\nb\t1\n")
        (folder / "rel2id.txt").write_text("1\nr\t0\n")
        corpus = folder / "corpus"
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(b"\0" + seed.encode())
        atheris.Setup([*sys.argv, str(corpus)], lambda data: check(folder / "means.tsv", data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
