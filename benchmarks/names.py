"""Wrong names that are found in name_swaps."""

import random

import held_out
import numpy as np
from readings import Readings
from workspace import Workspace, arguments, publish

import kb_loaders
from coherence.linking.index import LinkIndex
from coherence.linking.linker import Linker
from coherence.linking.table import TableBuilder
from coherence.models.load import load_model
from coherence.nlp.aliases import resolve_aliases
from coherence.options import MethodOptions
from coherence.runtime import process

# The share of the set's own facts that is loaded, and the other facts.
BASES = {
    "None": (0, "none"),
    "The set's own": (1, "none"),
    "The set's own, and `starter`": (1, "starter"),
    "Half of the set's own": (0.5, "none"),
    "`starter` and all samples": (0, "all"),
}


def linker(space: Workspace, share: float, others: str) -> Linker:
    file, rng = space.data / "corpora" / "name_swaps" / "facts.tsv.gz", random.Random(0)
    builder = TableBuilder(space.table(others))
    facts = kb_loaders.read(file, kb_loaders.Options(), kb_loaders.Report())
    builder.add("covering", (fact for fact in facts if rng.random() < share))
    return Linker(LinkIndex.build(builder.finish().table))


def table(space: Workspace, readings: Readings) -> None:
    pairs = held_out.records(space.corpus("name_swaps/dev"))
    texts = [
        {"id": pair["id"], "sentences": pair[side]} for pair in pairs for side in ("sentences", "swapped")
    ]
    documents, rows = list(map(resolve_aliases, held_out.parsed(texts))), []
    for label, base in BASES.items():
        scores = readings.scores(list(map(linker(space, *base).link, documents)))
        named = [{mark.index for mark in score.marks if mark.fault == "name"} for score in scores]
        outcomes = (
            [
                original.value > swapped.value
                for original, swapped in zip(scores[::2], scores[1::2], strict=True)
            ],
            [pair["index"] in marks for pair, marks in zip(pairs, named[1::2], strict=True)],
            list(map(bool, named[::2])),
        )
        mean = np.mean([score.value for score in scores[::2]])
        rows.append([label, *(f"{100 * np.mean(column):.1f}" for column in outcomes), f"{mean:.3f}"])
    header = [
        "Facts",
        "Original preferred",
        "Swap marked `name`",
        "Original has a `name` mark",
        "Original's mean score",
    ]
    publish("names", header, rows)


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    process.configure()
    table(space, Readings(load_model(MethodOptions()).method(), space))
