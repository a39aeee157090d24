"""What programs read besides names: the order of columns, exit statuses, variables and extensions.

A list here may grow at its end, and may not change otherwise.
"""

import dataclasses
import re
from pathlib import Path

import pytest
import spacy
from handmade import BOAT, write_jsonl

import coherence
import kb_loaders
from coherence.options import RunOptions

ROOT = Path(__file__).parents[2]
QUICK = ["--method", "entity-graph", "--no-knowledge"]
COLUMNS = {
    "score": "id status score sentences entity_edges knowledge_edges weakest method reason signature note verdict weak_sentences unjudged_sentences unjudged_blocks",
    "explain": "id index text start end strength weak entities facts better_index note fault paragraph path line column end_line end_column page related",
    "reorder": "id status before after order sentences method reason signature paragraphs text",
}
FIELDS = {
    "Accuracy": "method length documents accuracy low high wins ties losses p_value skipped failed signature",
    "Corpus": "corpus documents sentences",
    "Correlation": "method length documents spearman kendall group_spearman group_kendall low high p_value skipped failed signature",
    "Detection": "method fault passages found alone named false_marks auc sound broken failed signature",
    "Evidence": "earlier earlier_phrase phrase subject predicate object source",
    "Explanation": "id status score weakest shuffles beaten summary sentences method reason signature verdict",
    "Exported": "file documents failed stale",
    "Extracted": "file documents failed facts",
    "Fact": "subject predicate object source count",
    "LoadedFile": "file source format facts aliases new skipped reasons",
    "Match": "phrase entity facts",
    "Revision": "before after before_score after_score difference before_verdict after_verdict fixed new remaining worse summary sentences method signature",
    "System": "name documents mean low high difference p_value wins ties losses pairs difference_low difference_high worse missing unscorable failed faults summary differing left_out method signature",
    "ServerStatus": "running managed uri username password_file database home version",
    "Source": "source facts aliases",
    "Trained": "model method examples failed epoch dev_accuracy measure before after",
}
VARIABLES = """COHERENCE_CACHE COHERENCE_CONDA_MIRROR COHERENCE_HOME COHERENCE_IDLE_MINUTES COHERENCE_MAVEN_MIRROR
    NEO4J_DATABASE NEO4J_PASSWORD NEO4J_URI NEO4J_USERNAME COHERENCE_TOKEN COHERENCE_PRECISION"""


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "c.jsonl", [{"text": BOAT, "note": "x"}])


@pytest.mark.parametrize("command", COLUMNS)
def test_columns_keep_their_places(run, corpus, command):
    extra = ["--no-store", "--keep", "note"] if command == "score" else []
    header = run(command, corpus, *QUICK, *extra, "--format", "csv").stdout.splitlines()[0]
    assert header.split(",") == COLUMNS[command].split()


@pytest.mark.parametrize("name", FIELDS)
def test_fields_keep_their_places(name):
    assert [field.name for field in dataclasses.fields(getattr(coherence, name))] == FIELDS[name].split()


@pytest.mark.parametrize(
    ("arguments", "status"), [([], 0), (["absent.txt"], 1), (["--jobs", "0"], 2), (["--fail-under", "99"], 3)]
)
def test_exit_statuses(run, corpus, arguments, status):
    assert run("score", corpus, *QUICK, "--no-store", *arguments).exit_code == status


def test_each_variable_is_read_and_in_the_manual():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "pipeline").rglob("*.py"))
    read = set(re.findall(r'environ(?:\.get\(|\[)"((?:COHERENCE|NEO4J)_\w+)"', source))
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert read == set(VARIABLES.split()) and all(f"`{name}`" in manual for name in read)


def test_the_spacy_component():
    nlp = spacy.blank("en")
    nlp.add_pipe("coherence", config={"method": "entity-graph", "knowledge": False})
    doc = nlp(BOAT)
    on_doc = {
        f"coherence_{name}" for name in ("score", "weakest", "sentences", "reason", "signature", "verdict")
    }
    assert on_doc <= set(dir(doc._)) and {"coherence_strength", "coherence_is_weakest"} <= set(dir(doc[:1]._))
    assert list(doc._.coherence_sentences[0]) == ["index", "text", "start", "end", "strength", "fault"]
    settings = "method model knowledge match relatedness projection distance paths device backend"
    defaults = {name: getattr(RunOptions, name) for name in settings.split()}
    assert defaults.items() <= nlp.get_factory_meta("coherence").default_config.items()


def test_the_loaders_surface():
    assert kb_loaders.__all__ == [
        "FORMATS",
        "RELEASES",
        "Alias",
        "Fact",
        "LoaderError",
        "Options",
        "Release",
        "Report",
        "read",
    ]
    assert kb_loaders.Fact._fields == ("subject", "predicate", "object", "sentences")
    assert kb_loaders.Alias._fields == ("name", "alias")
    options = "kb_format columns predicates exclude_predicates languages min_confidence"
    assert [field.name for field in dataclasses.fields(kb_loaders.Options)][:6] == options.split()
    assert {"yago3", "yago4.5-tiny", "reverb-wikipedia", "reverb-clueweb"} <= set(kb_loaders.RELEASES)
