"""How `compare` ranks SummEval's systems, and how often it finds a difference where there is none.

It shares the readings that the `model` benchmark keeps in the work folder.
"""

import random
from collections import defaultdict

import numpy as np
from readings import Readings
from workspace import Workspace, arguments, publish

from coherence.compare.systems import Output, SystemOutputs, system_rows
from coherence.evaluation.statistics import kendall
from coherence.graph import GraphWithMeta
from coherence.models.load import load_model
from coherence.models.standard import StandardModel
from coherence.options import MethodOptions
from coherence.runtime import process
from coherence.scoring.assessment import FEWEST_SENTENCES, Assessment

DEV_GROUPS = 30


def outputs(space: Workspace, texts: list[GraphWithMeta], model: str) -> list[Output]:
    choice = load_model(MethodOptions(model=model))
    method = choice.method()
    score_all = Readings(method, space).scores if isinstance(method, StandardModel) else method.score_all
    graphs = {i: text.graph for i, text in enumerate(texts) if len(text.graph) >= FEWEST_SENTENCES}
    scores = dict(zip(graphs, score_all(list(graphs.values())), strict=True))
    return [
        Output.of(
            Assessment(text.graph.document.id, choice.name, "").scored(text.graph, scores.get(i)),
            str(text.fields["group"]),
        )
        for i, text in enumerate(texts)
    ]


def false_alarms(systems: list[SystemOutputs], trials: int, *, paired: bool) -> float:
    """The share of p < 0.05 between random halves of one system. Paired halves are given one set of keys."""
    rng, alarms = random.Random(0), 0
    for trial in range(trials):
        members = systems[trial % len(systems)].outputs
        drawn, half = rng.sample(members, len(members)), len(members) // 2
        if paired:
            drawn = [output._replace(key=str(i % half)) for i, output in enumerate(drawn[: 2 * half])]
        alarms += (
            system_rows([SystemOutputs("a", drawn[:half]), SystemOutputs("b", drawn[half:])])[1].p_value
            < 0.05
        )
    return alarms / trials


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--dev", action="store_true", help="use the first 30 groups, and publish nothing")
    parser.add_argument("--model", default="standard", help="another is only printed")
    parser.add_argument("--trials", type=int, default=480)
    asked = parser.parse_args()
    process.configure()
    space = Workspace(asked.data, asked.work)
    texts = list(space.read("summeval/ratings", "starter"))
    dev = list(dict.fromkeys(text.fields["group"] for text in texts))[:DEV_GROUPS]
    texts = [text for text in texts if (text.fields["group"] in dev) == asked.dev]
    members, ratings = defaultdict(list), defaultdict(list)
    for text, output in zip(texts, outputs(space, texts, asked.model), strict=True):
        members[text.fields["system"]].append(output)
        ratings[text.fields["system"]].append(text.fields["coherence"])
    systems = [SystemOutputs(name, made) for name, made in members.items()]
    rows = sorted(system_rows(systems), key=lambda row: -row.mean)
    means, experts = (
        np.array([row.mean for row in rows]),
        np.array([np.mean(ratings[row.name]) for row in rows]),
    )
    for row, rating in zip(rows, experts, strict=True):
        print(f"{row.name:4} {row.mean:.3f}  experts {rating:.2f}  unscorable {row.unscorable}  {row.faults}")
    figures = [
        (
            f"Kendall's tau between the {len(rows)} systems' means and the experts'",
            f"{kendall(means, experts):.2f}",
        ),
        ("The place given to the experts' worst system", int(experts.argmin()) + 1),
        *(
            (
                f"p < 0.05 between random halves of one system, {test}, in {asked.trials} trials",
                f"{false_alarms(systems, asked.trials, paired=test == 'paired'):.1%}",
            )
            for test in ("paired", "unpaired")
            if asked.trials
        ),
    ]
    if asked.dev or asked.model != "standard":
        print(*figures, sep="\n")
    else:
        publish("systems", ["Measure", "Result"], figures)
