"""Fuzzes the readers of word2vec files and of Neo4j's bookmarks: python fuzz/binary_files.py -max_total_time=300

A file may be refused with an InputError. Nothing else may be raised.
"""

import base64
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["coherence"]):
    from coherence.errors import InputError
    from coherence.scorers.rgcn.word_vectors import read_word2vec
    from coherence.store.bookmarks import transaction_number

SEEDS = [
    b"2 2\nboat 1 2.5\nsea -3 0\n",
    b"1 2\nboat \x00\x00\x80\x3f\x00\x00\x20\x40\n",
    b"\x91\xcc\x10" + bytes(range(16)) + b"\xc9\x01\x02\x90",
]


def check(data: bytes, path: Path) -> None:
    number = transaction_number(["FB:" + base64.b64encode(data).decode()])
    assert number is None or number >= 0
    path.write_bytes(data)
    with suppress(InputError):
        words = read_word2vec(path, set())
        assert max(words.row.values()) < len(words.vectors)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (corpus := Path(name, "corpus")).mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, str(corpus)], lambda data: check(data, Path(name, "vectors")))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
