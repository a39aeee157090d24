"""The default model on rated texts, planted faults and shuffles.

Readings are kept in the work folder, so a stopped run carries on.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import held_out
import numpy as np
from readings import Readings
from workspace import Workspace, arguments, print_only, publish

from coherence.evaluation import faults, statistics
from coherence.graph import DocumentGraph
from coherence.models.base import Score, seeded_rng, shuffles
from coherence.models.load import load_model
from coherence.options import MethodOptions
from coherence.runtime import process

Scores = Callable[[Sequence[DocumentGraph]], list[Score]]
RATED = {"SummEval": "summeval", "HANNA": "hanna", "LMvLM": "lmvlm"}
# Sets that no choice was made on, and how many texts of a group are read.
REPORTED = {"The Next Chapter": "next_chapter", "BooookScore": "booookscore", "ELLIPSE": "ellipse"}
_GROUP_SIZES = {"ellipse": 10}
# The files, how many of their documents are drawn, and how many shuffles each gets.
SHUFFLED = {
    "Wikipedia sections": (["wikipedia_sections/test"], 150, 1),
    "Wikinews": (["wikinews/test"], 60, 3),
    "Accidents": (["accidents/test"], 100, 2),
}
SUMMEVAL_DEV = 30 * 16


def interval(values: Sequence[float], *, percent: bool) -> str:
    """The mean, with a 95% bootstrap interval."""
    values = np.array(values) * (100 if percent else 1)
    if not np.ptp(values):
        return f"{values[0]:.1f}"
    low, high = statistics.interval([values[draw].mean() for draw in statistics.resamples(len(values), 0)])
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(values.mean(), low, high, d=1 if percent else 2)


class Tests:
    def __init__(
        self, space: Workspace, readings: Readings, part: str = "test", knowledge: str = "starter"
    ) -> None:
        self.space, self.readings, self.part, self.knowledge = space, readings, part, knowledge
        self.rated, self.orders, self.planted = map(cache, (self._rated, self._orders, self._planted))

    def _rated(self, name: str) -> list:
        if name != "summeval":
            groups = defaultdict(list)
            for text in self.space.read(f"{name}/{self.part}", self.knowledge):
                groups[text.fields["group"]] += [text] if len(text.graph) > 1 else []
            return [text for group in groups.values() for text in group[: _GROUP_SIZES.get(name)]]
        built = list(self.space.read("summeval/ratings", self.knowledge))
        chosen = built[:SUMMEVAL_DEV] if self.part == "dev" else built[SUMMEVAL_DEV:]
        return [text for text in chosen if len(text.graph) > 1]

    def agreement(self, name: str, values: Sequence[float]) -> list[float]:
        """For each group, Spearman's rho; or for LMvLM, whether the preferred text won."""
        groups = defaultdict(list)
        for built, value in zip(self.rated(name), values, strict=True):
            groups[built.fields["group"]].append((value, built.fields["coherence"]))
        rhos = [statistics.spearman(*np.array(group).T) for group in groups.values() if np.ptp(group, 0)[1]]
        return [float(rho > 0) for rho in rhos] if name == "lmvlm" else rhos

    def ratings(self, name: str, scores: Scores) -> list[float]:
        return self.agreement(name, [score.value for score in scores([b.graph for b in self.rated(name)])])

    def _orders(self, label: str) -> list[list[DocumentGraph]]:
        """Each document, and then its shuffles."""
        names, documents, count = SHUFFLED[label]
        graphs = [built.graph for name in names for built in self.space.read(name, self.knowledge)]
        graphs = random.Random(0).sample(graphs, len(graphs))[:documents]
        return [
            [graph, *map(graph.reordered, shuffles(len(graph), count, seeded_rng(0, graph.document.id)))]
            for graph in graphs
            if len(graph) > 1
        ]

    def shuffled(self, label: str, scores: Scores) -> tuple[list[float], float]:
        """The share of shuffles that each document beats, and the rho of its score with its length."""
        documents = self.orders(label)
        values = iter([score.value for score in scores([graph for orders in documents for graph in orders])])
        rows = [np.array([next(values) for _ in orders]) for orders in documents]
        lengths = np.array([len(orders[0]) for orders in documents])
        return [(row[0] > row[1:]).mean() for row in rows], statistics.spearman(
            [row[0] for row in rows], lengths
        )

    def _planted(self) -> dict[str, tuple[list[faults.Case], list[DocumentGraph]]]:
        cases = held_out.cases(self.space.data, self.part)
        return {genre: (drawn, self.readings.graphs(drawn, self.knowledge)) for genre, drawn in cases.items()}

    def outcomes(self, scores: Scores) -> dict[str, list[faults.Outcome]]:
        return {
            genre: list(map(faults.outcome, cases, scores(graphs)))
            for genre, (cases, graphs) in self.planted().items()
        }


def by_fault(outcomes: Sequence[faults.Outcome]) -> dict:
    return {row.fault: row for row in faults.detections(outcomes, method="", failed=0, signature="")}


def pooled(outcomes: dict[str, list[faults.Outcome]]) -> dict:
    return by_fault([outcome for genre in outcomes.values() for outcome in genre])


def shown(value: float | None, digits: int = 0) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _agreement(table: str, sets: dict[str, str], tests: Tests, fast: Scores) -> None:
    rows = []
    for label, name in sets.items():
        graphs = [built.graph for built in tests.rated(name)]
        words = [sum(len(s.text.split()) for s in graph.sentences) for graph in graphs]
        fewer = [-count for count in words]
        by_sentences = [-len(graph) for graph in graphs]
        length = {"summeval": by_sentences, "next_chapter": fewer, "booookscore": fewer}.get(name, words)
        found = [tests.ratings(name, scores) for scores in (tests.readings.scores, fast)]
        cells = [
            interval(values, percent=name == "lmvlm") for values in (*found, tests.agreement(name, length))
        ]
        rows.append([label, len(graphs), *cells])
    publish(table, ["Rated set", "Texts", "`standard`", "`fast`", "Length alone"], rows)


def ratings(tests: Tests, fast: Scores) -> None:
    _agreement("ratings", RATED, tests, fast)


def reported(tests: Tests, fast: Scores) -> None:
    _agreement("reported", REPORTED, tests, fast)


def planted(tests: Tests, fast: Scores) -> None:
    outcomes = tests.outcomes(tests.readings.scores)
    groups = {genre: by_fault(found) for genre, found in outcomes.items()}
    groups |= {"All five": (everything := pooled(outcomes)), "All five, `fast`": pooled(tests.outcomes(fast))}
    rows = [
        [
            name,
            rates["none"].passages,
            *map(shown, (rates["none"].false_marks, rates["stray"].alone)),
            shown(rates["stray"].auc, 2),
        ]
        for name, rates in groups.items()
    ]
    header = ["Genre", "Passages", "Sound, with any mark", "Stray alone marked", "AUC"]
    publish("genres", header, rows)
    rows = [
        [
            f"`{name}`",
            row.passages,
            *map(shown, (row.found, row.named)),
            shown(row.auc, 2),
            *map(shown, (row.sound, 100 - row.sound - row.broken, row.broken)),
        ]
        for name, row in everything.items()
    ]
    header = ["Planted", "Passages", "Found", "Of those, named", "AUC", "`sound`", "`uneven`", "`broken`"]
    publish("faults", header, rows)


def shuffled(tests: Tests, fast: Scores) -> None:
    rows = []
    for label in SHUFFLED:
        (ours, length), (theirs, _) = (
            tests.shuffled(label, method) for method in (tests.readings.scores, fast)
        )
        scores = tests.readings.scores([graph for orders in tests.orders(label) for graph in orders])
        whole = np.array([i == 0 for orders in tests.orders(label) for i in range(len(orders))])
        verdicts = np.array([score.verdict for score in scores])
        shares = [
            " / ".join(shown(100 * np.mean(side == name)) for name in ("sound", "uneven", "broken"))
            for side in (verdicts[whole], verdicts[~whole])
        ]
        accuracies = [interval(wins, percent=True) for wins in (ours, theirs)]
        rows.append([label, int((~whole).sum()), *accuracies, *shares, f"{length:+.2f}"])
    header = ["Texts", "Pairs", "`standard`", "`fast`", "Verdicts, as written", "Shuffled", "Rho with length"]
    publish("shuffles", header, rows)


def facts(tests: Tests, fast: Scores) -> None:
    rows, scores = [], tests.readings.scores
    for knowledge, label in {
        "none": "None",
        "starter": "`starter`",
        "all": "`starter` and all samples",
    }.items():
        linked = (
            tests if knowledge == tests.knowledge else Tests(tests.space, tests.readings, knowledge=knowledge)
        )
        summeval, hanna, lmvlm = (np.mean(linked.ratings(name, scores)) for name in RATED.values())
        wins = np.concatenate([linked.shuffled(name, scores)[0] for name in SHUFFLED])
        found = pooled(linked.outcomes(scores))
        percentages = 100 * lmvlm, found["none"].false_marks, found["stray"].alone, 100 * wins.mean()
        rows.append([label, shown(summeval, 2), shown(hanna, 2), *(shown(value, 1) for value in percentages)])
    publish(
        "effects",
        ["Facts", *RATED, "Sound, with any mark", "Stray alone marked", "Shuffles"],
        rows,
    )


TABLES = {table.__name__: table for table in (planted, ratings, reported, shuffled, facts)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--model", help="careful or a file, whose tables are only printed")
    asked = parser.parse_args()
    if asked.model:
        print_only()
    process.configure()
    space = Workspace(asked.data, asked.work)
    tests = Tests(space, Readings(load_model(MethodOptions(model=asked.model)).method(), space))
    fast = load_model(MethodOptions(model="fast")).method()
    for name in asked.tables or TABLES:
        TABLES[name](tests, lambda graphs: [fast.score(graph) for graph in graphs])
