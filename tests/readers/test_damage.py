"""Damaged word vectors, models and exports are refused, never half read. Most of these came from fuzzing."""

import gzip
import io

import numpy as np
import pytest
from safetensors.numpy import save

from coherence import InputError
from coherence.graph.exports import is_export, read_export
from coherence.models.model_file import read_model
from coherence.training.datasets import read_word2vec


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.gz", gzip.compress(b"")[:10] + b"\xff" * 9, "invalid block type"),
        ("v.txt", b"3 1\nboat 1\nsea 2\n", "ends after 2 of its 3 words"),
        ("v.bin", b"1 1\n" + bytes(20_000), "a word of more than 10,000 bytes"),
    ],
    ids=["corrupt", "cut", "endless"],
)
def test_word_vectors(write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_word2vec(write(name, content), set())


@pytest.mark.parametrize("header", ["1", "[" * 100_000], ids=["number", "deep"])
def test_a_model(write, header):
    with pytest.raises(InputError, match="not a whole coherence model"):
        read_model(write("model", save({}, {"coherence": header})))


@pytest.mark.parametrize("name", ["graphs.npz", "graphs"])
@pytest.mark.parametrize("offset", [6, 8, 10], ids=["version", "flags", "method"])
def test_an_export(write, name, offset):
    np.savez(out := io.BytesIO(), coherence=np.zeros(1))
    content = bytearray(out.getvalue())
    content[content.index(b"PK\1\2") + offset] = 0xFF
    path = write(name, content)
    is_export(str(path))
    with pytest.raises(InputError, match="not a whole file"):
        list(read_export(path))
