"""The command in a process of its own, where a worker parses while it loads the model."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import coherence

BREAD = Path(__file__).parents[2] / "examples" / "bread-interrupted.txt"
pytestmark = pytest.mark.slow


def test_the_command_gives_the_rows_of_the_library(database):
    [expected] = map(asdict, coherence.score(BREAD, store=False))
    arguments = sys.executable, "-m", "coherence", "score", BREAD, "--format", "jsonl", "--jobs", "2"
    row = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
    assert row | {"kept": {}} == expected | {"score": pytest.approx(expected["score"], abs=1e-4)}
    assert coherence.corpus_list()[0].documents == 1


def test_scikit_learn_leaves_the_environment_alone():
    code = (
        "import os, sys; from coherence.compare.drafts import align; before = dict(os.environ); "
        "align(['The dam burst.'], ['The old dam burst.']); print('sklearn' in sys.modules, os.environ == before)"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    done = subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True)
    assert done.stdout == "True True\n", done.stderr
