"""python benchmarks NAME [ARGUMENTS]: run one benchmark, and rewrite its tables in docs/benchmarks.md."""

import argparse
import sys
from importlib import import_module

BENCHMARKS = {
    "model": "the default model on ratings, planted faults and shuffles",
    "faults": "the default model on everyday texts, sound prose, and faults that people marked",
    "ablation": "what the sentence graph adds to the default model",
    "systems": "how `compare` ranks systems",
    "places": "the better places that `explain` offers",
    "explanations": "finding a stray sentence, and restoring an order",
    "methods": "the other methods, beside TextDescriptives",
    "papers": "every row of the two papers' tables",
    "names": "wrong names",
    "links": "what knowledge edges add",
    "pronouns": "coreference",
    "formats": "one text in every format",
    "speed": "the command, beside TextDescriptives",
    "warm": "a Scorer that stays loaded",
    "service": "the HTTP API under load, and the page",
    "scale": "millions of facts, beside Neo4j's importer",
    "precision": "bfloat16 against float32",
    "gpu": "a GPU against the CPU",
    "kills": "what a killed command leaves",
}

parser = argparse.ArgumentParser(
    description=__doc__,
    epilog="\n".join(f"  {name:<14}{about}" for name, about in BENCHMARKS.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("name", choices=BENCHMARKS, metavar="NAME", help="NAME --help gives its arguments")
name = parser.parse_args(sys.argv[1:2] or ["--help"]).name
sys.argv[:2] = [f"benchmarks {name}"]
import_module(name).main()
