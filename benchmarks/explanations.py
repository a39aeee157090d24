"""How well `explain` finds a planted sentence, and how well and how fast `reorder` restores an order.

    python benchmarks explanations redocred/test.jsonl.gz wikipedia_sections/test.jsonl.gz

Each corpus is JSON lines with `id`, and `text` or `sentences`. Documents with one `title` count as one article.
"""

import argparse
import gzip
import json
import random
import statistics
import time
from itertools import islice
from pathlib import Path

import torch
from scipy.stats import kendalltau

import coherence
from coherence.explain.reorder import best_order
from coherence.models.load import load_model
from coherence.options import RunOptions
from coherence.scoring.export import gather_all

SHORTEST, LONGEST, TIMED = 3, 60, 50


def read(path: Path, limit: int | None) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        records = list(islice(map(json.loads, lines), limit))
    unsplit = [record for record in records if "sentences" not in record]
    graphs = gather_all([], [record["text"] for record in unsplit], None, RunOptions(knowledge=False))
    for record, built in zip(unsplit, graphs, strict=True):
        record["sentences"] = [sentence.text for sentence in built.graph.sentences]
    return [record for record in records if SHORTEST <= len(record["sentences"]) <= LONGEST]


def article(record: dict) -> str:
    return record.get("title") or record["id"].partition("#")[0]


def planted(records: list[dict], rng: random.Random, options: dict) -> float:
    texts, places = {}, []
    for number, record in enumerate(records):
        donor = rng.choice([other for other in records if article(other) != article(record)])
        host = record["sentences"]
        places.append(at := rng.randint(1, len(host)))
        texts[str(number)] = [*host[:at], rng.choice(donor["sentences"]), *host[at:]]
    # `score` gives the same `weakest` as `explain`, without the cost of the notes.
    rows = coherence.score(texts=texts, store=False, **options)
    return statistics.mean(row.weakest in (at, at + 1) for row, at in zip(rows, places, strict=True))


def tau(records: list[dict], rng: random.Random, options: dict) -> float:
    shuffles = [rng.sample(range(len(r["sentences"])), len(r["sentences"])) for r in records]
    texts = {str(n): [records[n]["sentences"][i] for i in order] for n, order in enumerate(shuffles)}
    taus = []
    for found, shuffle in zip(coherence.reorder(texts=texts, **options), shuffles, strict=True):
        if found.status != "ok":
            raise SystemExit(found.reason)
        taus.append(kendalltau([shuffle[i] for i in found.order], range(len(found.order))).statistic)
    return statistics.mean(taus)


def seconds(records: list[dict], rng: random.Random, options: dict) -> float:
    """The median of three searches on one thread. Parsing is not counted."""
    longest = sorted(records, key=lambda record: -len(record["sentences"]))
    sentences = [sentence for record in longest for sentence in record["sentences"]][:TIMED]
    if len(sentences) < TIMED:
        return float("nan")
    settings = RunOptions(**options)
    scorer, times, threads = load_model(settings).method(), [], torch.get_num_threads()
    torch.set_num_threads(1)
    for built in gather_all([], {str(n): rng.sample(sentences, TIMED) for n in range(3)}, None, settings):
        start = time.perf_counter()
        best_order(scorer, built.graph, scorer.value(built.graph), [range(len(built.graph))])
        times.append(time.perf_counter() - start)
    torch.set_num_threads(threads)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--limit", type=int, help="read only the first N documents")
    parser.add_argument("--no-knowledge", action="store_true")
    parser.add_argument("--planted-only", action="store_true")
    parser.add_argument("--method")
    parser.add_argument("--model")
    asked = parser.parse_args()
    options = {"knowledge": not asked.no_knowledge, "method": asked.method, "model": asked.model}
    for path in asked.corpora:
        records = read(path, asked.limit)
        print(f"{path}: {len(records)} documents of {SHORTEST} to {LONGEST} sentences")
        print(f"  planted sentence found  {planted(records, random.Random(0), options):.1%}", flush=True)
        if asked.planted_only:
            continue
        print(f"  Kendall's tau           {tau(records, random.Random(0), options):.3f}", flush=True)
        print(
            f"  search, {TIMED} sentences    {seconds(records, random.Random(0), options):.2f} s", flush=True
        )
