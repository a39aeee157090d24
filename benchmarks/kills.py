"""Kill `score`, `ingest-kb` or Neo4j at random moments, and check after each kill that nothing is lost."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

import coherence

DOCUMENTS, FACTS = 600, 20_000
# This document has enough edges to be written in batches.
LONG, LONG_SENTENCES = 300, 204
STORED = """
MATCH (d:Document {corpus: $corpus})
RETURN d.id AS id, COUNT { (d)-[:HAS_SENTENCE]->() } = d.sentences AND COUNT { (d)-[:SCORED]->() } = 1
   AND COUNT { (d)-[:HAS_SENTENCE]->()-[:SHARES_ENTITY]->() } = d.entity_edges AS whole
"""
STRAY = "MATCH (s:Sentence) WHERE NOT (s)<-[:HAS_SENTENCE]-(:Document) RETURN s LIMIT 1"


class Job:
    """One job, run again and again until it gets to its end."""

    def __init__(self, folder: Path, kind: str, number: int) -> None:
        self.kind, self.name, self.reported = kind, f"{kind}-{number}", set()
        if kind == "score":
            self.arguments = ["score", folder / "texts.jsonl", "--method=entity-graph", "--corpus", self.name]
        else:
            self.arguments = ["ingest-kb", folder / "facts.tsv", "--source", self.name]

    def start(self, output) -> subprocess.Popen:
        line = [sys.executable, "-m", "coherence", *self.arguments, "--format", "jsonl"]
        return subprocess.Popen(line, stdout=output, stderr=subprocess.DEVNULL)

    def check(self, printed: str, finished: bool) -> None:
        rows = [json.loads(line) for line in printed.splitlines() if line.endswith("}")]
        if self.kind == "score":
            self.reported |= {row["id"] for row in rows}
            stored = {
                row["id"]: row["whole"] for row in coherence.query(STORED, params={"corpus": self.name})
            }
            assert self.reported <= stored.keys() and all(stored.values()) and not coherence.query(STRAY)
            assert len(stored) == DOCUMENTS or not finished
            return
        seen = {source.source: source.facts for source in coherence.kb_list()}.get(self.name, 0)
        assert seen == FACTS or (seen == 0 and not rows and not finished)
        if seen:
            count = "MATCH ()-[f:FACT {source: $source}]->() RETURN count(*) AS n"
            assert coherence.query(count, params={"source": self.name}) == [{"n": FACTS}]


def run(folder: Path, kills: int) -> Counter:
    rng, done, longest = random.Random(0), Counter(), {}
    for number in range(sys.maxsize):
        job, finished = Job(folder, ("score", "ingest-kb")[number % 2], number), False
        while not finished:
            with tempfile.TemporaryFile("w+") as output:
                process, start = job.start(output), time.monotonic()
                try:
                    # The first job of each kind is only timed, so that the kills spread over a whole run.
                    spared = job.kind not in longest or done.total() >= kills
                    process.wait(None if spared else rng.uniform(0.1, 1) * longest[job.kind])
                    longest[job.kind] = time.monotonic() - start
                    assert process.returncode == 0
                except subprocess.TimeoutExpired:
                    victim = "Neo4j" if rng.random() < 0.15 else "the command"
                    mark = f"--home-dir={os.environ['COHERENCE_HOME']}"
                    servers = (
                        p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())
                    )
                    (next(servers) if victim == "Neo4j" else process).kill()
                    done[f"{victim} during {job.kind}"] += 1
                    longest[job.kind] *= 1.05
                finished = process.wait() == 0
                output.seek(0)
                job.check(output.read(), finished)
        print(job.name, dict(done), flush=True)
        if job.kind == "ingest-kb":
            coherence.kb_drop(job.name)
        if done.total() >= kills:
            break
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        texts = [
            {"id": str(i), "text": f"Boat {i} left the port. The port had a crane. The crane fell."}
            for i in range(DOCUMENTS)
        ]
        texts[LONG]["text"] = "The boat left the port. " * LONG_SENTENCES
        (folder / "texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
        (folder / "facts.tsv").write_text(
            "crane\tis in\tport\n" + "".join(f"a{i}\tis in\tb{i % 300}\n" for i in range(FACTS - 1))
        )
        for variable in "NEO4J_URI", "PYTHONDONTWRITEBYTECODE":
            os.environ.pop(variable, None)
        os.environ["COHERENCE_HOME"] = str(folder / "home")
        try:
            coherence.kb_drop("starter")
            done = run(folder, kills)
        finally:
            coherence.db_stop()
    print(f"{done.total()} kills, nothing lost: {dict(done)}")
