"""Every row of both papers, on the corpora at hand.

Graphs, models and rows are kept in the work folder, so a stopped run carries on. Empty it to start afresh.
"""

import json
from functools import partial
from pathlib import Path

from workspace import Workspace, arguments, publish

import coherence

# No starter facts: they come from the training texts, and would make knowledge look better there.
KNOWLEDGE = "samples"
SMALL_BUDGET = 1_000
PAPER = {"architecture": "paper", "learning_rate": 0.001}
# Each row: its options, whether it has knowledge edges, and the published ordering and summary figures.
ROWS = {
    "Graph": ({"method": "entity-graph"}, False, "89.6 / 48.8 (Z)"),
    "Graph + K": ({"method": "entity-graph"}, True, "91.3 / 50.0 (Z)"),
    "Graph + K + reachability": ({"method": "reachability"}, True, "93.4 / 55.0 (Z)"),
    "Grid": ({"method": "grid"}, False, "93.7 / 90.0 (Z)"),
    "Grid + K": ({"method": "grid"}, True, "95.1 / 91.3 (Z)"),
    "RGCN": (PAPER, False, "92.4 / 87.5 (M)"),
    "RGCN, small budget": (PAPER, False, ""),
    "RGCN without entity edges, small budget": (PAPER | {"without": "entity"}, False, "91.9 / 85.0 (M)"),
    "RGCN without adjacency edges, small budget": (PAPER | {"without": "adjacent"}, False, "90.1 / 87.5 (M)"),
    "RGCN + K, small budget": (PAPER, True, ""),
}


def trained(space: Workspace, row: str, on_accidents: bool) -> Path:
    options, knowing, _ = ROWS[row]
    knowledge, full = KNOWLEDGE if knowing else "none", row == "RGCN"
    if on_accidents:
        files, epochs = [space.graphs("accidents/train", knowledge)], 4
    else:
        sections = space.graphs("wikipedia_sections/train", knowledge, None if full else SMALL_BUDGET)
        files, epochs = [sections, space.graphs("wikinews/train", knowledge)], 2 if full else 1
    if not (model := space.path_for("model.safetensors", files, options, epochs)).exists():
        print(coherence.train(files, output=model, epochs=epochs, **options), flush=True)
    return model


def measured(space: Workspace, row: str) -> list[str]:
    options, knowing, _ = ROWS[row]
    graphs = partial(space.graphs, knowledge=KNOWLEDGE if knowing else "none")
    general = special = options
    if options.get("method") not in ("entity-graph", "reachability"):
        general, special = ({"model": trained(space, row, on_accidents)} for on_accidents in (False, True))
    results = [
        coherence.evaluate("shuffle", graphs("wikipedia_sections/test"), **general),
        coherence.evaluate("shuffle", [graphs("wikinews/dev"), graphs("wikinews/test")], **general),
        coherence.evaluate("shuffle", graphs("accidents/test"), permutations=True, **special),
        coherence.evaluate("pairs", graphs("duc2003/pairs_test"), **general),
    ]
    return [f"{result[0].accuracy:.1f} ({result[0].low:.0f}–{result[0].high:.0f})" for result in results]


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    corpora = "wikipedia_sections", "wikinews", "accidents", "duc2003"
    inputs = [file for name in corpora for file in sorted(space.data.glob(f"corpora/{name}/*.gz"))]
    inputs += space.fact_files(KNOWLEDGE)
    rows = []
    for row, (*settings, published) in ROWS.items():
        if not (kept := space.path_for("row.json", inputs, row, settings)).exists():
            kept.write_text(json.dumps(measured(space, row)))
        rows.append([row, *json.loads(kept.read_text()), published])
    baseline = coherence.evaluate("pairs", space.graphs("duc2003/pairs_test"), method="entity-graph")[-1]
    rows.append(
        [
            "More sentences wins",
            "",
            "",
            "",
            f"{baseline.accuracy:.1f} ({baseline.low:.0f}–{baseline.high:.0f})",
            "",
        ]
    )
    header = [
        "Model",
        "Wikipedia sections",
        "Wikinews",
        "Accidents",
        "DUC 2003 pairs",
        "Published, on other data",
    ]
    publish("papers", header, rows)
