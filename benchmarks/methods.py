"""The fast model against every other method."""

import json
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from workspace import Workspace, arguments, publish

from coherence.evaluation import statistics
from coherence.evaluation.tasks import Task, Trial, pair_trial, run_trial
from coherence.graph import DocumentGraph, GraphWithMeta
from coherence.models.base import Method
from coherence.models.load import load_model
from coherence.nlp.spacy_model import model_path
from coherence.options import MethodOptions
from coherence.runtime import process

SECTIONS, NEWS = ("wikipedia_sections/test",), ("wikinews/dev", "wikinews/test")
SHUFFLE, FIXED = Task("shuffle"), Task("shuffle", fix_first=True)
# The first 30 groups of SummEval may be used for choosing between models; the other 70 never are.
CHOOSING = 30


class Peer(Method):
    """TextDescriptives' first-order coherence, over the same sentences as every other method."""

    def __init__(self, space: Workspace, documents: Sequence[GraphWithMeta]) -> None:
        distinct = list({built.graph.sentences for built in documents if len(built.graph)})
        given = "".join(json.dumps([s.tokens for s in sentences]) + "\n" for sentences in distinct)
        command = [
            space.peer_python(),
            Path(__file__).with_name("peer.py"),
            model_path("en_core_web_md"),
            "similarities",
        ]
        done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
        self.similar = dict(
            zip(distinct, map(np.array, map(json.loads, done.stdout.splitlines())), strict=True)
        )

    def value(self, graph: DocumentGraph) -> float:
        return float(self.values(graph, [range(len(graph))])[0])

    def values(self, graph, orders):
        orders = np.array(orders)
        return self.similar[graph.sentences][orders[:, :-1], orders[:, 1:]].mean(1)


def contest(names: Sequence[str]) -> statistics.Comparison:
    return statistics.Comparison([*names, statistics.BASELINE], [None] * (len(names) + 1), 0, 0, 0)


def accuracy(trials: Sequence[Trial], names: Sequence[str]) -> list[str]:
    rows = statistics.accuracies([one for one in trials if one.outcomes], "all", contest(names))
    return [f"{row.accuracy:.1f} ({row.low:.1f}–{row.high:.1f})" for row in rows]


def ordering(documents: Sequence[GraphWithMeta], scorers: dict[str, Method], *tasks: Task) -> list[list[str]]:
    """A document meets every task in turn, so that it is encoded once."""
    trials = [[run_trial(built, list(scorers.values()), task) for task in tasks] for built in documents]
    return [accuracy(column, list(scorers)) for column in zip(*trials, strict=True)]


def ratings(documents: Sequence[GraphWithMeta], scorers: dict[str, Method]) -> dict[str, list[str]]:
    trials = [
        tried
        for built in documents
        if (tried := run_trial(built, list(scorers.values()), Task("ratings"))).scores
    ]
    choosing = list(dict.fromkeys(built.fields["group"] for built in documents))[:CHOOSING]
    unseen = [tried for tried in trials if tried.group not in choosing]
    subsets = {
        "SummEval, 70 unseen groups": unseen,
        "SummEval, first 30 groups": [tried for tried in trials if tried.group in choosing],
        "SummEval unseen, same length": [
            Trial(**vars(tried) | {"group": f"{tried.group} {tried.sentences}"}) for tried in unseen
        ],
    }
    return {
        label: [
            f"{row.group_spearman:.2f} ({row.low:.2f} to {row.high:.2f})"
            for row in statistics.correlations(some, "all", contest(list(scorers)))
        ]
        for label, some in subsets.items()
    }


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    process.configure()

    @cache
    def read(names: tuple[str, ...], knowledge: str = "starter") -> list[GraphWithMeta]:
        return [built for name in names for built in space.read(name, knowledge)]

    corpora = {
        "Wikipedia sections": SECTIONS,
        "Wikinews": NEWS,
        "Accidents": ("accidents/test",),
        "Re-DocRED": ("redocred/test",),
        "GUM": ("gum/train", "gum/dev", "gum/test"),
    }
    rated, pairs = read(("summeval/ratings",)), read(("duc2003/pairs_test",))
    fast = load_model(MethodOptions(model="fast")).method()
    scorers = {"`fast`": fast} | {
        f"`{name}`": load_model(MethodOptions(method=name)).method()
        for name in ("grid", "entity-graph", "reachability")
    }
    scorers["TextDescriptives"] = Peer(
        space, [*rated, *pairs, *(built for names in corpora.values() for built in read(names))]
    )

    rows = []
    for label, names in corpora.items():
        shuffled, *fixed = ordering(read(names), scorers, SHUFFLE, *[FIXED] * (names in (SECTIONS, NEWS)))
        rows += [[label, *shuffled, ""], *([f"{label}, first sentence fixed", *cells, ""] for cells in fixed)]
        print(rows[-2:], flush=True)
    sides = [run_trial(built, list(scorers.values()), Task("pairs")) for built in pairs]
    paired = [pair_trial(a, b, len(scorers)) for a, b in zip(sides[::2], sides[1::2], strict=True)]
    rows.append(["DUC 2003 test pairs", *accuracy(paired, list(scorers))])
    rows += [[label, *cells] for label, cells in ratings(rated, scorers).items()]
    publish("methods", ["Test", *scorers, "More sentences wins"], rows)
