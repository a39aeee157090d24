"""The examples in the README and the manual, run in order in a copy of the files that they name.

In a `console` block, what follows a `$` line is output. In Python, so is a comment after a `print`. `…` stands for anything.
"""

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
    """Each is Python code or a command's arguments, with the lines that it should print."""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            yield code, re.findall(r"print\(.*\)  # (.*)", code)
        commands = {"sh": code.splitlines(), "console": re.split(r"(?m)^\$ ", code)[1:]}.get(language, [])
        for line, *output in filter(None, map(str.splitlines, commands)):
            words = shlex.split(line.removeprefix("uv run ").rstrip("\\"), comments=True)
            # `db` and `serve` go on running, and have tests of their own.
            if words[:1] == ["coherence"] and words[1] not in ("db", "serve"):
                yield words[1:], output


def shows(output, lines):
    parts = (" ".join(part.split()) for line in lines for part in line.split("…"))
    pattern = ".*?".join(map(re.escape, filter(None, parts)))
    return re.search(pattern, " ".join(output.split()))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_give_what_the_page_says(page, database, run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in "examples", "docs/wrong-name":
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "docs" / "tutorial.csv", "docs")
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("selection", "drives", "evolution")))
    for example, expected in examples(page):
        if isinstance(example, str):
            exec(example, {})
            output = capsys.readouterr().out
        else:
            result = run(*example)
            output = result.output
            assert result.exit_code == (3 if example[0] == "check" and expected else 0), (example, output)
            written = [
                Path(example[i + 1]) for i, word in enumerate(example) if word in ("-o", "--html", "--plot")
            ]
            assert all(path.stat().st_size for path in written) if written else output.strip(), example
        assert shows(output, expected), (example, output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
