"""Format 2's default model, and users' adaptations of it, give what they gave when released."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import coherence

# The sample holds only the tensors that differ from this file's. Neither is ever remade.
RELEASED = Path(__file__).with_name("default-2.safetensors")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    with tarfile.open(Path(__file__).with_name("adapted-2.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    for name, digest in json.loads((folder / "digests.json").read_text()).items():
        with safe_open(path := folder / name, "numpy") as file:
            header = file.metadata()
        save_file(load_file(RELEASED) | load_file(path), path, header)
        assert hashlib.sha256(path.read_bytes()).hexdigest() == digest
    return folder


@pytest.mark.parametrize("name", ["standard", "texts.safetensors", "ratings.safetensors"])
def test_scores_verdicts_and_marks_are_those_of_the_release(sample, name):
    expected = json.loads((sample / "scores.json").read_text())[name]
    found = coherence.explain(sample / "graphs.npz", model=sample / name if "." in name else RELEASED)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.id, ours.verdict) == (theirs["id"], theirs["verdict"])
        assert ours.score == pytest.approx(theirs["score"], abs=1e-4)
        assert [s.strength for s in ours.sentences] == pytest.approx(theirs["strengths"], abs=1e-4)
        assert [s.fault for s in ours.sentences] == theirs["faults"]


def test_such_a_file_learns_no_more_and_says_what_to_do(sample, tmp_path):
    with pytest.raises(coherence.UsageError, match=r"still scores, but cannot learn more.*--from standard"):
        coherence.train(sample / "graphs.npz", from_model=RELEASED, output=tmp_path / "m")
