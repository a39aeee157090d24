"""How far bfloat16 moves the default model's results from float32's, on dev texts.

A processor that has no bfloat16 emulates it, slowly.
"""

import random
import time

import numpy as np
from workspace import Workspace, arguments, publish

from coherence.models.load import load_model
from coherence.options import MethodOptions

CORPORA = {
    "Wikinews": "wikinews/dev",
    "Wikipedia sections": "wikipedia_sections/dev",
    "HANNA": "hanna/dev",
    "Newsroom summaries": "newsroom/dev",
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--texts", type=int, default=40, help="of each corpus")
    asked = parser.parse_args()
    space, method, rows = Workspace(asked.data, asked.work), load_model(MethodOptions()).method(), []
    for label, name in CORPORA.items():
        graphs = [built.graph for built in space.read(name) if len(built.graph) > 1]
        graphs, scores = random.Random(0).sample(graphs, asked.texts), []
        for method.use_bfloat16 in False, True:
            start = time.perf_counter()
            scores.append(method.score_all(graphs))
            print(f"{label}, bfloat16 {method.use_bfloat16}: {time.perf_counter() - start:.1f} s", flush=True)
        pairs = list(zip(*scores, strict=True))
        gaps = np.abs([full.value - half.value for full, half in pairs])
        verdicts = sum(full.verdict != half.verdict for full, half in pairs)
        marks = sum(
            {(m.index, m.fault) for m in full.marks} != {(m.index, m.fault) for m in half.marks}
            for full, half in pairs
        )
        rows.append([label, len(graphs), f"{gaps.mean():.4f}", f"{gaps.max():.4f}", verdicts, marks])
    header = [
        "Corpus",
        "Texts",
        "Mean change in score",
        "Largest",
        "Verdicts changed",
        "Texts with other marks",
    ]
    publish("precision", header, rows)
