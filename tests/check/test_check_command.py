import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import docx
import pytest
import yaml
from handmade import BOAT, rows_of, write_facts
from reportlab.pdfgen.canvas import Canvas

import coherence
from coherence.check.findings import FAULTS
from coherence.models import verdicts

ROOT = Path(__file__).parents[2]
QUICK = ["--method", "entity-graph"]
SNOW = "Ana bought a boat. Snow fell on Oslo."


@pytest.fixture(autouse=True)
def _no_database(monkeypatch, tmp_path):
    monkeypatch.setenv("COHERENCE_HOME", str(tmp_path / ".home"))


def places(*files, **options):
    return [(row.path, row.line) for row in coherence.check(files, method="entity-graph", **options)]


def test_marks_are_explains_and_no_database_is_made(run, write, tmp_path):
    write("docs/a.md", "# Boats\n\nAna bought a boat.\nThe boat *sank*. Snow fell\non Oslo.\n")
    write("docs/b.txt", BOAT)
    result = run("check", "docs", *QUICK)
    first, second = result.stdout.splitlines()
    assert first.startswith("docs/a.md:4:18: weak: It shares no noun") and second == "  | Snow fell on Oslo."
    assert (result.exit_code, result.stderr) == (3, "1 mark in 2 documents.\n")
    explained = rows_of(run("explain", "docs", *QUICK, "--no-knowledge", "--format", "jsonl"))
    assert rows_of(run("check", "docs", *QUICK, "--format", "jsonl")) == [
        row for row in explained if row["weak"]
    ]
    assert not (tmp_path / ".home").exists()


def test_loaded_facts_are_used_and_nothing_is_stored(write, database, tmp_path):
    write("a.txt", SNOW)
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("Ana", "lives in", "Oslo")))
    assert (places("a.txt"), places("a.txt", knowledge=False)) == ([], [("a.txt", 1)])
    assert coherence.corpus_list() == []


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["sound.md"], 0, "No marks in 1 document."),
        (["short.md"], 1, "Nothing could be checked."),
        (["short.md", "--allow-empty"], 0, "short.md was not checked. 1 sentence"),
        (["short.md", "sound.md"], 0, "1 document that could not be judged"),
        (["weak.md", "broken.pdf"], 1, "broken.pdf"),
        (["weak.md", "absent.md"], 1, "absent.md does not exist"),
        (["code"], 1, "holds no documents"),
        (["weak.md", "--ignore", "weak"], 0, "1 mark ignored"),
        (["weak.md", "--exclude", "*.md"], 0, "Nothing was checked. Passed over: 1 path excluded."),
        (
            [".", "--exclude", "*.md", "--exclude", "*.pdf"],
            0,
            "Nothing was checked. Passed over: 4 paths excluded.",
        ),
        (["weak.md", "-o", "weak.md"], 2, "also an input"),
        (["-", "--since", "HEAD"], 2, "cannot be used with a pipe"),
    ],
)
def test_exit_statuses(run, write, arguments, status, said):
    for name, text in {
        "sound.md": BOAT,
        "weak.md": SNOW,
        "short.md": "Hello.",
        "broken.pdf": "?",
        "code/a.py": "",
    }.items():
        write(name, text)
    result = run("check", *arguments, *QUICK)
    assert result.exit_code == status and said in result.stderr


def test_the_option_called_paths_is_not_taken_for_the_files(run, write):
    write("a.md", SNOW)
    assert [row.line for row in coherence.check("a.md", method="reachability", paths="all")] == [1]
    assert run("check", "a.md", "--method", "reachability", "--paths", "all").exit_code == 3


def test_python_does_not_pass_on_nothing(write):
    with pytest.raises(coherence.InputError, match="Nothing could be checked"):
        coherence.check(texts=["", "Hello."], method="entity-graph")


@pytest.mark.parametrize(("suffix", "gap"), [("md", "\n\n"), ("html", "<p>")])
def test_a_comment_ignores_its_paragraph(write, suffix, gap):
    write(f"a.{suffix}", gap.join(["", BOAT, "<!-- coherence-ignore -->", "Snow fell.", "Cheese melts."]))
    assert [row.text for row in coherence.check(f"a.{suffix}", method="entity-graph")] == ["Cheese melts."]


def test_each_file_has_the_nearest_settings(write, monkeypatch):
    write(
        "pyproject.toml",
        '\ufeff[tool.coherence]\nmethod = "entity-graph"\nexclude = ["./docs/old/", "NEWS*"]',
    )
    write("docs/pyproject.toml", "[tool.other]")
    write("docs/poems/coherence.toml", 'method = "reachability"\nignore = ["weak"]')
    for name in (
        "a.md",
        "old/a.md",
        "new/old/a.md",
        "NEWS.md",
        "poems/a.md",
        "node_modules/a.md",
        "package.json",
        "prices.csv",
    ):
        write(f"docs/{name}", SNOW)
    monkeypatch.chdir("docs")
    assert [row.path for row in coherence.check(".")] == ["a.md", "new/old/a.md"]
    assert places("old/a.md", "NEWS.md", "node_modules/a.md") == [("node_modules/a.md", 1)]
    assert places("poems", config="../pyproject.toml") == [("poems/a.md", 1)]
    assert places(".", exclude=["new", "/a.md", "!node_modules/"]) == [("node_modules/a.md", 1)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("skip = []", "'skip' is not a setting. Choose from: exclude, ignore"),
        ('exclude = "a"', "Give a list of strings"),
        ('exclude = ["!"]', "as in .gitignore"),
        ('ignore = ["gaps"]', "ignore has 'gaps'. Choose from: stray, gap"),
        ('strictness = "max"', "Choose from: low, normal, high"),
        ("ignore = [", "not valid TOML"),
        ("tool.coherence = 1", "Make it a table"),
    ],
)
def test_wrong_settings_are_named(run, write, text, said):
    write("coherence.toml", text)
    result = run("check", write("a.md", SNOW))
    assert result.exit_code == 2 and said in result.stderr and "coherence.toml" in result.stderr


def test_only_changed_lines_count(run, write, git, monkeypatch):
    old = "Ana bought a boat.\nSnow fell.\nThe boat sank.\nCheese melts\nslowly.\nThe boat rose.\n"
    odd, wide = 'docs/-é "x"\t[1].md', "docs/wide.txt"
    for name in odd, "docs/same.md", "docs/moved.md", "docs/renamed.md", "docs/ends.md", "docs/theirs.md":
        write(name, old + f"<!-- {name * 3} -->\n")
    write(wide, old, "utf-16"), write("docs/never-read.pdf", "?"), write(".gitignore", "built.md")
    assert len(places("docs/same.md", since="HEAD")) == 2
    git("add", "."), git("commit", "-m", "first"), git("branch", "ours")
    write("docs/theirs.md", BOAT), git("commit", "-am", "theirs"), git("switch", "ours")
    git("mv", "docs/moved.md", "docs/moved on.md"), git("mv", "docs/renamed.md", "docs/new name.md")
    for name, edit in (
        (odd, ("slowly", "fast")),
        ("docs/new name.md", ("Snow", "Rain")),
        ("docs/ends.md", ("\n", "\r\n")),
    ):
        write(name, Path(name).read_text().replace(*edit))
    (
        write(wide, old + "Trains run.\n", "utf-16"),
        write("docs/untracked.md", SNOW),
        write("docs/built.md", SNOW),
    )
    monkeypatch.chdir("docs")
    assert places(".", since="main") == [
        (odd[5:], 4),
        ("new name.md", 2),
        ("untracked.md", 1),
        ("wide.txt", 7),
    ]
    result = run("check", "same.md", "ends.md", "--since", "main")
    assert (result.exit_code, result.stderr) == (0, "Nothing was checked. Passed over: 2 files unchanged.\n")
    result = run("check", ".", "--since=--output=x")
    assert result.exit_code == 2 and "has no revision '--output=x'" in result.stderr


def test_every_kind_of_place_in_every_format(run, write, git, monkeypatch):
    write("docs/a, b:é 5%.md", "Ana bought a 🚤 boat. Snow {0} fell [100%] on\x1b Oslo.")
    write("docs/c.jsonl", json.dumps({"id": "r\n::7", "text": SNOW})), write("docs/f.pdf", "?")
    monkeypatch.chdir("docs")
    word, pdf = docx.Document(), Canvas("e.pdf")
    word.add_paragraph(BOAT), word.add_paragraph("Snow fell."), word.save("d.docx")
    pdf.drawString(72, 500, SNOW), pdf.save()
    text, github, sarif = (
        run("check", ".", "-", *QUICK, "--format", form, input=SNOW).stdout
        for form in ("text", "github", "sarif")
    )
    assert [line.partition(": weak")[0] for line in text.splitlines()[::2]] == [
        "a, b:é 5%.md:1:22",
        "c.jsonl: record r\\n::7, sentence 2",
        "d.docx: paragraph 2",
        "e.pdf: page 1",
        "stdin:1:20",
    ]
    assert [line.split("::")[1] for line in github.splitlines()] == [
        "warning file=docs/a%2C b%3Aé 5%25.md,line=1,endLine=1,col=22,endColumn=52,title=coherence (weak)",
        *(f"warning file=docs/{name},title=coherence (weak)" for name in ("c.jsonl", "d.docx", "e.pdf")),
        "warning title=coherence (weak)",
        "error title=coherence",
    ]
    assert "%0A“Snow {0} fell [100%25]" in github and "\x1b" not in text + github + sarif
    [found] = json.loads(sarif)["runs"]
    assert found["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "docs/a%2C%20b%3A%C3%A9%205%25.md", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 1, "startColumn": 22, "endLine": 1, "endColumn": 52},
    }
    assert "Snow {{0}} fell \\[100%\\]" in found["results"][0]["message"]["text"]
    assert found["results"][3]["locations"][0]["logicalLocations"] == [{"name": "page 1"}]
    assert not found["invocations"][0]["executionSuccessful"]


def test_a_whole_sarif_log(run, write, git, tmp_path):
    """This one is valid by the OASIS schema that it names."""
    write("a.md", SNOW)
    log = json.loads(run("check", "a.md", "-", *QUICK, "--format", "sarif", input="Hello.").stdout)
    rules = log["runs"][0]["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == list(FAULTS)
    assert {tuple(rule) for rule in rules} == {("id", "shortDescription", "fullDescription", "help")}
    place = {
        "artifactLocation": {"uri": "a.md", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 1, "startColumn": 20, "endLine": 1, "endColumn": 38},
    }
    result = {
        "ruleId": "weak",
        "level": "warning",
        "message": {
            "text": "It shares no noun with any earlier sentence, and brings in “Snow” and “Oslo”.\n“Snow fell on Oslo.”"
        },
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": "758cf68d6d228f8b:1"},
    }
    assert log == {
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {
                    "driver": {
                        "name": "coherence",
                        "version": metadata.version("text-coherence"),
                        "rules": rules,
                    }
                },
                "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": []}],
                "originalUriBaseIds": {"SRCROOT": {"uri": f"{tmp_path.resolve().as_uri()}/"}},
                "columnKind": "unicodeCodePoints",
                "results": [result],
            }
        ],
    }


def test_sarif_has_help_and_fingerprints_that_outlast_edits(run, write, git):
    def fingerprints(text, *flags):
        write("a.md", text)
        [found] = json.loads(run("check", "a.md", *QUICK, "--format", "sarif", *flags).stdout)["runs"]
        for rule in found["tool"]["driver"]["rules"]:
            assert rule["fullDescription"]["text"].startswith(rule["shortDescription"]["text"])
            assert f"--ignore {rule['id']}" in rule["help"]["text"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in found["results"]]

    first, second = fingerprints("Ana rows. Go away. Go away.\n")
    assert first != second
    assert fingerprints("# Boats\n\nAna rows.\nGo\naway.\n") == [first]
    git("add", "."), git("commit", "-m", "first")
    assert fingerprints("# Boats\n\nAna rows.\nGo\naway.\nGo away.\n", "--since", "HEAD") == [second]


def test_github_is_told_of_the_annotations_that_it_drops(run, write):
    write("a.md", "Ana rows.\n" + "Go away.\n" * 10)
    assert "::notice" not in run("check", "a.md", *QUICK, "--format", "github").stdout
    write("b.md", SNOW), [write(f"{number}.pdf", "?") for number in range(12)]
    lines = run("check", ".", *QUICK, "--format", "github").stdout.splitlines()
    assert lines[:2] == [
        "::notice title=coherence::GitHub shows 10 of 11 marks. This step's log has 1 more.",
        "::notice title=coherence::GitHub shows 10 of 12 errors. This step's log has 2 more.",
    ]
    assert len(lines) == 25 and lines[12].split("::")[2].startswith("b.md:1: It shares no noun")


def test_strictness_adds_weaker_marks(write):
    low, normal, high = (
        {(row.id, row.index) for row in coherence.check(ROOT / "examples", model="fast", strictness=level)}
        for level in ("low", "normal", "high")
    )
    assert low <= normal <= high and low != high


@pytest.mark.slow
def test_the_default_model_finds_a_planted_sentence_at_its_line(write):
    bread = (ROOT / "examples" / "bread-interrupted.txt").read_text().replace(". ", ".\n")
    write("a.md", f"---\ntitle: Bread\n---\n\n```\ncode\n```\n\n# Baking\n\n{bread}")
    assert [(row.line, row.column, row.fault) for row in coherence.check("a.md")] == [(14, 1, "stray")]
    assert {*verdicts.FAULTS, "name"} <= FAULTS.keys()


@pytest.mark.slow
def test_the_hook_under_pre_commit(write, git, tmp_path):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hooks = [hook | {"language": "system", "args": QUICK}]
    write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    write("a b.md", SNOW), write("requirements.txt", SNOW), write("a.py", ""), git("add", ".")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PRE_COMMIT_HOME": str(tmp_path / ".cache")}
    done = subprocess.run(
        [sys.executable, "-m", "pre_commit", "run"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1 and "exit code: 3" in done.stdout
    assert "a b.md:1:20: weak:" in done.stdout and "1 mark in 1 document." in done.stdout
