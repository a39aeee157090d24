"""Word vectors, model files and exports. The first byte picks one, and only InputError may be raised."""

import gzip
import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from target import Target

from coherence.errors import InputError
from coherence.graph.exports import is_export, read_export
from coherence.models.model_file import read_model
from coherence.training.datasets import read_word2vec

VECTORS = b"2 2\nboat 1 2.5\nsea -3 0\n"
HEADER = b'{"format": 1, "method": "grid"}'
SENTENCE = ["A boat.", 0, 7, ["A", "boat", "."], [["boat", 1, 2, 6]], [["a", 1, 0, 6, False]]]
GRAPH = {"id": "a", "sentences": [SENTENCE, SENTENCE], "links": [["a", "b", 0.5, 1, [[1, 2]]]]}
EXPORT = f'{{"format": 1}}\n{{"settings": {{"a": "b"}}, "fields": {{}}}}\t{json.dumps(GRAPH)}'.encode()


def model(header: bytes) -> bytes:
    return save({"weights": np.ones(2, np.float32)}, {"coherence": header.decode(errors="replace")})


def export(content: bytes) -> bytes:
    about, _, records = content.partition(b"\n")
    np.savez(out := io.BytesIO(), coherence=np.frombuffer(about, "u1"), records=np.frombuffer(records, "u1"))
    return out.getvalue()


def check_vectors(data: bytes, folder: Path) -> None:
    (path := folder / ("vectors.gz" if data.startswith(b"\x1f") else "vectors")).write_bytes(data)
    rows, vectors = read_word2vec(path, set())
    assert max(rows.values()) < len(vectors)
    assert np.isfinite(vectors).all()


def check_model(data: bytes, folder: Path) -> None:
    (path := folder / "model").write_bytes(data)
    read_model(path).settings.get("method")


def check_export(data: bytes, folder: Path) -> None:
    """With no suffix, since every zip that a user gives is looked into for an export."""
    # DGL's container is DGL's to parse. The records inside it are the same as in npz.
    if data.startswith(b"?\xa1\xb4F"):
        return
    (path := folder / "graphs").write_bytes(data)
    is_export(str(path))
    list(read_export(path))


# The containers are damaged as they are, and also made sound around damaged content.
CHECKS = [
    (check_vectors, VECTORS),
    (check_vectors, gzip.compress(b"1 2\nboat \x00\x00\x80\x3f\x00\x00\x20\x40\n")),
    (check_model, model(HEADER)),
    (lambda data, folder: check_model(model(data), folder), HEADER),
    (check_export, export(EXPORT)),
    (lambda data, folder: check_export(export(data), folder), EXPORT),
]


def check(data: bytes, folder: Path) -> None:
    with suppress(InputError):
        CHECKS[data[0] % len(CHECKS) if data else 0][0](data[1:], folder)


TARGETS = {
    "binary": Target(
        check,
        [bytes([number]) + seed for number, (_, seed) in enumerate(CHECKS)],
        ["nan", "1e99", "null", "[]", "{}", '"a"', "[" * 60, "BF16", "F8_E4M3", "\ufeff"],
    )
}
