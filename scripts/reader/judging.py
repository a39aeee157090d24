"""Train the judge on the reader's logits for the lessons of its last steps, and put the model together."""

import json
import pickle
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

import torch
from ablated import BEFORE_PRONOUNS, PARTS, masked
from safetensors.numpy import load_file
from workspace import ROOT, Workspace

from coherence.graph import Break, DocumentGraph
from coherence.models.model_file import ModelFile, read_model
from coherence.models.reading.adapting import Lesson, Schedule, learn, with_weights
from coherence.models.reading.judge import Judge
from coherence.models.reading.method import Reading
from coherence.models.reading.planting import KINDS, Draft, Line
from coherence.models.reading.verdicts import Thresholds
from coherence.runtime.files import replacing
from coherence.training import planted

SCHEDULE = Schedule(epochs=8, batch_size=64, learning_rate=3e-3)
_LONG = 8
UNSET = Thresholds({}, 0, 0, 0)


def assembled(reader: Path, judge: Judge, thresholds: Thresholds = UNSET) -> ModelFile:
    order = read_model(ROOT / "pipeline" / "data" / "fast.safetensors")
    settings = {"method": "rgcn", "architecture": "reader", "order": order.settings}
    parts = {"reader": load_file(reader), "order": order.arrays}
    arrays = {f"{part}.{name}": array for part, found in parts.items() for name, array in found.items()}
    model = ModelFile(settings | {"thresholds": asdict(thresholds)}, arrays)
    return with_weights(model, judge.state_dict(prefix="judge.").items())


def _thinned(graph: DocumentGraph, rng: Random) -> DocumentGraph:
    """Users load all sorts of facts, or none."""
    share = rng.choice([0.0, rng.random(), 1.0])
    return replace(graph, links=tuple(link for link in graph.links if rng.random() < share))


def _recorded(path: Path, scorer: Reading, space: Workspace) -> list[Lesson]:
    """The lessons that the reader recorded in one file, with all else that the judge is told of them."""
    kept = path.with_suffix(".pickle")
    if not kept.exists():
        rows, rng = [json.loads(line) for line in path.read_text().splitlines()], Random(path.name)
        drafts = [
            Draft([Line(text, None, *label) for text, *label in row["lines"]], [*map(Break, row["breaks"])])
            for row in rows
        ]
        graphs = [_thinned(graph, rng) for graph in planted.graphs(drafts, space.parser, space.link("open"))]
        made = [
            Lesson.of(torch.tensor(row["logits"]), evidence, draft.lines)
            for row, evidence, draft in zip(rows, scorer.evidence(graphs), drafts, strict=True)
        ]
        with replacing(kept) as file:
            file.write_bytes(pickle.dumps(made))
    return pickle.loads(kept.read_bytes())


def lessons(files: list[Path], reader: Path, space: Workspace) -> list[Lesson]:
    scorer = Reading(assembled(reader, Judge(BEFORE_PRONOUNS)), torch.device("cpu"))
    return [lesson for path in files for lesson in _recorded(path, scorer, space)]


def balanced(examples: list[Lesson]) -> list[Lesson]:
    """Each fault is made as common in short lessons as in long ones, so that length gives none away."""
    bands = [min(len(lesson.kinds), _LONG) for lesson in examples]
    totals = torch.ones(_LONG + 1, 1 + len(KINDS))
    for band, lesson in zip(bands, examples, strict=True):
        totals[band].index_add_(0, lesson.kinds + 1, lesson.weights)
    odds = totals / totals[:, :1]
    factors = (totals.sum(0) / totals[:, 0].sum() / odds).clip(max=3)
    return [
        lesson._replace(weights=lesson.weights * factors[band, lesson.kinds + 1])
        for band, lesson in zip(bands, examples, strict=True)
    ]


def trained(examples: list[Lesson], parts: tuple[str, ...] = PARTS) -> Judge:
    torch.manual_seed(0)
    judge, held = Judge(BEFORE_PRONOUNS), len(examples) // 12
    told = [
        Lesson(*masked(lesson.read, lesson.evidence, parts), lesson.kinds, lesson.weights)
        for lesson in balanced(examples)
    ]
    Random(0).shuffle(told)
    learn(judge, judge, told[:-held], told[-held:], SCHEDULE)
    return judge.eval()
