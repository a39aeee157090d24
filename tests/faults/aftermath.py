"""Commands to interrupt, and what must hold afterwards."""

import json
import os
import subprocess
import sys
import time

import pytest
from handmade import GATES, write_facts, write_stories

import coherence

# More rows than a pipe holds, so that a command whose output is not read cannot finish.
DOCUMENTS = 300
FACTS = 4000
# The real command, but in small steps: a small input then has many moments at which to be interrupted.
COMMAND = """
from coherence.cli import main
from coherence.scoring import inputs
from coherence.db import facts
inputs._BATCH_DOCUMENTS //= 20
facts._BATCH //= 1000
main()
"""
# Each stored document, and whether all its parts are there.
STORED = """
MATCH (d:Document)
RETURN d.id AS id, COUNT { (d)-[:HAS_SENTENCE]->() } = d.sentences AND COUNT { (d)-[:SCORED]->() } = 1
   AND COUNT { (d)-[:HAS_SENTENCE]->()-[:SHARES_ENTITY]->() } = d.entity_edges AS whole
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def start():
    started = []

    def command(*arguments):
        line = [sys.executable, "-c", COMMAND, *map(str, arguments)]
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
            "pipesize": 4096,
        }
        started.append(subprocess.Popen(line, **pipes))
        return started[-1]

    yield command
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def stories(tmp_path_factory):
    return write_stories(tmp_path_factory.mktemp("faults") / "stories.jsonl", DOCUMENTS, size=3)


@pytest.fixture(scope="session")
def many_facts(tmp_path_factory):
    rows = ((f"Thing {i}", "is in", f"Place {i % 500}") for i in range(FACTS - 1))
    return write_facts(
        tmp_path_factory.mktemp("faults") / "many.tsv", ("Bill Gates", "founded", "Microsoft"), *rows
    )


def blocked():
    """How many transactions are waiting for a lock."""
    return len(
        coherence.query("SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status")
    )


def scoring(start, stories):
    return start(
        "score", stories, "--method", "entity-graph", "--no-knowledge", "--jobs", 1, "--format", "jsonl"
    )


def check_nothing_is_lost_and_finish(printed, stories):
    stored = {row["id"]: row["whole"] for row in coherence.query(STORED)}
    assert {json.loads(line)["id"] for line in printed.splitlines() if line.endswith("}")} <= stored.keys()
    assert stored and all(stored.values())
    assert len(coherence.score(stories, method="entity-graph", knowledge=False)) == DOCUMENTS
    assert [row["whole"] for row in coherence.query(STORED)] == [True] * DOCUMENTS


def wait_for_part_of_the_load(process, source="many"):
    while not coherence.query(f"MATCH ()-[f:FACT {{source: '{source}'}}]->() RETURN 1 LIMIT 1"):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)


def check_the_load_is_unseen_and_finish(many_facts):
    assert {source.source for source in coherence.kb_list()} <= {"starter"}
    assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 0
    assert coherence.ingest_kb(many_facts)[0].new == FACTS
    assert coherence.query("MATCH ()-[f:FACT]->() WHERE f.source <> 'starter' RETURN count(*) AS n") == [
        {"n": FACTS}
    ]
    assert coherence.score(texts=GATES, method="entity-graph", store=False)[0].knowledge_edges == 1
