"""The examples in the README and the manual, run in order in a copy of examples/."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from handmade import write_facts

import coherence

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
    ):
        if language == "python":
            yield code
        else:
            lines = (shlex.split(line.removeprefix("uv run "), comments=True) for line in code.splitlines())
            # tests/knowledge/test_managed.py runs `db`, and tests/service runs `serve`, which never ends.
            yield from (w[1:] for w in lines if w[:1] == ["coherence"] and w[1] not in ("db", "serve"))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, database, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("selection", "drives", "evolution")))
    for example in examples(page):
        if isinstance(example, str):
            exec(example, {})
        else:
            result = run(*example)
            assert result.exit_code == 0, (example, result.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
