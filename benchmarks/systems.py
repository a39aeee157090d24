"""How `compare` ranks SummEval's systems, and how often it finds a difference where there is none."""

import gzip
import json
import random
from collections import defaultdict
from contextlib import closing
from dataclasses import asdict, replace

import numpy as np
from workspace import Workspace, arguments, publish

from coherence.assessment import Judged
from coherence.comparing.outputs import Output, Outputs
from coherence.comparing.systems import compared
from coherence.evaluation.statistics import kendall
from coherence.options import RunOptions
from coherence.run.engine import Engine
from coherence.run.inputs import Input, given_text

DEV_GROUPS = 30


def outputs(space: Workspace, records: list[dict], name: str, model: str) -> list[Output]:
    def assess() -> list[dict]:
        with closing(Engine(RunOptions(model=model, jobs=1))) as engine:
            found = engine.assess(Input([given_text(record["id"], record["text"]) for record in records]))
            return [asdict(Output.of(a, record["group"])) for a, record in zip(found, records, strict=True)]

    kept = space.kept(f"systems-{name}-{model}", assess)
    return [
        Output(**fields | {"sentences": tuple(Judged(*s) for s in fields["sentences"])}) for fields in kept
    ]


def false_alarms(systems: list[Outputs], trials: int, *, paired: bool) -> float:
    """The share of p < 0.05 between random halves of one system. Paired halves are given one set of keys."""
    rng, alarms = random.Random(0), 0
    for trial in range(trials):
        members = systems[trial % len(systems)].members
        drawn, half = rng.sample(members, len(members)), len(members) // 2
        if paired:
            drawn = [replace(output, key=str(i % half)) for i, output in enumerate(drawn[: 2 * half])]
        alarms += compared([Outputs("a", drawn[:half]), Outputs("b", drawn[half:])])[1].p_value < 0.05
    return alarms / trials


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--dev", action="store_true", help="use the first 30 groups, and publish nothing")
    parser.add_argument("--model", default="standard")
    parser.add_argument("--trials", type=int, default=480)
    asked = parser.parse_args()
    space = Workspace(asked.data, asked.work)
    with gzip.open(space.corpus("summeval/ratings"), "rt", encoding="utf-8") as file:
        records = list(map(json.loads, file))
    dev = list(dict.fromkeys(record["group"] for record in records))[:DEV_GROUPS]
    records = [record for record in records if (record["group"] in dev) == asked.dev]
    members, ratings = defaultdict(list), defaultdict(list)
    for record, output in zip(
        records, outputs(space, records, "dev" if asked.dev else "test", asked.model), strict=True
    ):
        members[record["system"]].append(output)
        ratings[record["system"]].append(record["coherence"])
    systems = [Outputs(name, made) for name, made in members.items()]
    rows = sorted(compared(systems), key=lambda row: -row.mean)
    means, experts = (
        np.array([row.mean for row in rows]),
        np.array([np.mean(ratings[row.name]) for row in rows]),
    )
    for row, rating in zip(rows, experts, strict=True):
        print(f"{row.name:4} {row.mean:.3f}  experts {rating:.2f}  unscorable {row.unscorable}  {row.faults}")
    figures = [
        ("Kendall's tau between the 16 systems' means and the experts'", f"{kendall(means, experts):.2f}"),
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
    if asked.dev:
        print(*figures, sep="\n")
    else:
        publish("compare.md", "systems", ["Measure", "Result"], figures)


if __name__ == "__main__":
    main()
