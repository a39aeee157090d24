"""What a command loads, in a process of its own."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import pytest

import coherence
from coherence.runtime.lazy import Lazy
from coherence.scoring import starting

BREAD = Path(__file__).parents[2] / "examples" / "bread-interrupted.txt"
# Inner modules stand for the libraries that are hidden, since a refused import is listed too.
HEAVY = {"dgl", "fastapi", "huggingface_hub", "lxml", "matplotlib", "pandas.core", "pyarrow.lib", "ray"}
HEAVY |= {"scipy", "sklearn", "sympy", "torch._dynamo"}


def command(*arguments):
    """Its rows, and each import that it or a worker made."""
    done = subprocess.run(
        [sys.executable, "-m", "coherence", *map(str, arguments), "--format", "jsonl", "--jobs", "2"],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 3), done.stderr[-2000:]
    imports = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    return list(map(json.loads, done.stdout.splitlines())), imports


def test_score_and_check_import_only_what_they_need(database, monkeypatch, tmp_path):
    [expected] = coherence.score(BREAD, store=False)  # This also fetches what a fresh machine lacks.
    [row], imports = command("score", BREAD)
    assert row["score"] == pytest.approx(expected.score, abs=1e-4) and row["signature"] == expected.signature
    assert {"torch.nn", "spacy.language", "neo4j"} <= {*imports} and not HEAVY & {*imports}
    again, imports = command("score", BREAD)
    assert again == [row] and not {"torch.nn", "spacy.language"} & {*imports}

    monkeypatch.delenv("NEO4J_URI")
    monkeypatch.setenv("COHERENCE_HOME", str(tmp_path))
    [mark], imports = command("check", BREAD)
    [expected] = map(asdict, coherence.check(BREAD))
    assert (mark["column"], mark["note"]) == (expected["column"], expected["note"])
    assert not (HEAVY | {"neo4j"}) & {*imports}
    # A worker parses while the command loads the model, and neither loads the other's library.
    assert [imports.count(name) for name in ("coherence.api", "torch.nn", "spacy.language")] == [2, 1, 1]


def test_one_sentence_loads_no_model(tmp_path):
    (path := tmp_path / "a.txt").write_text("Hello there.\n")
    [row], imports = command("score", path, "--no-store", "--no-knowledge")
    assert row["status"] == "unscorable" and "torch.nn" not in imports


def test_a_failed_start_does_not_wait_for_the_model():
    model = Lazy((fetched := threading.Event()).wait)
    with pytest.raises(KeyboardInterrupt), starting.meanwhile(model):
        raise KeyboardInterrupt
    model.forget()
    fetched.set()
    with pytest.raises(ZeroDivisionError), starting.meanwhile(model, lambda: 1 / 0):
        pass


def test_scikit_learn_leaves_the_environment_alone():
    code = (
        "import os, sys; from coherence.compare.alignment import aligned; before = dict(os.environ); "
        "aligned(['The dam burst.'], ['The old dam burst.']); print('sklearn' in sys.modules, os.environ == before)"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    done = subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True)
    assert done.stdout == "True True\n", done.stderr
