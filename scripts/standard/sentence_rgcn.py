"""Train the RGCN on the context encoder's logits for the examples of its last steps, and put the model together."""

import json
import pickle
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

import torch
from safetensors.numpy import load_file
from workspace import ROOT, Workspace

from coherence.graph import Break, DocumentGraph
from coherence.models.model_file import ModelFile, read_model
from coherence.models.standard import SentenceRGCN, StandardModel
from coherence.models.verdicts import CLASSES, Thresholds
from coherence.runtime.files import replacing
from coherence.training.adapt import Batch, fault_targets, fine_tune
from coherence.training.corruptions import Example, Line, to_graphs
from coherence.training.trainer import Schedule

SCHEDULE = Schedule(epochs=8, batch_size=64, learning_rate=3e-3)
_LONG = 8
UNSET = Thresholds({}, 0, 0, 0)

# The RGCN learns this many relations first, and coreference in a stage of its own.
WITHOUT_COREFERENCE, WITH_COREFERENCE = 8, 10


def assembled(
    encoder: Path, rgcn: SentenceRGCN, thresholds: Thresholds = UNSET, names: Path | None = None
) -> ModelFile:
    fast = read_model(ROOT / "pipeline" / "data" / "fast.safetensors")
    settings = {"method": "rgcn", "architecture": "reader", "order": fast.settings}
    parts = {
        "context_encoder": load_file(encoder),
        "fast": fast.arrays,
        "names": load_file(names) if names else {},
    }
    parts["rgcn"] = {name: tensor.cpu().numpy() for name, tensor in rgcn.state_dict().items()}
    arrays = {f"{part}.{name}": array for part, found in parts.items() for name, array in found.items()}
    return ModelFile(settings | {"thresholds": asdict(thresholds)}, arrays)


@torch.no_grad()
def _untrained() -> SentenceRGCN:
    """It starts by leaving the context encoder's logits as they are."""
    rgcn = SentenceRGCN(WITHOUT_COREFERENCE)
    for layer in rgcn.layers:
        layer.weight.mul_(0.3)
    rgcn.output.weight.zero_()
    return rgcn


def _with_link_dropout(graph: DocumentGraph, rng: Random) -> DocumentGraph:
    """Users load all sorts of facts, or none."""
    share = rng.choice([0.0, rng.random(), 1.0])
    return replace(graph, links=tuple(link for link in graph.links if rng.random() < share))


def _recorded(path: Path, model: StandardModel, space: Workspace) -> list[Batch]:
    """The examples recorded in one file, with the RGCN's other inputs."""
    kept = path.with_suffix(".pickle")
    if not kept.exists():
        rows, rng = [json.loads(line) for line in path.read_text().splitlines()], Random(path.name)
        texts = [
            Example([Line(text, None, *label) for text, *label in row["lines"]], [*map(Break, row["breaks"])])
            for row in rows
        ]
        graphs = [
            _with_link_dropout(graph, rng) for graph in to_graphs(texts, space.parser, space.link("open"))
        ]
        made = [
            Batch(torch.tensor(row["logits"]), features, *fault_targets(example.lines, model.device))
            for row, features, example in zip(rows, model.features(graphs), texts, strict=True)
        ]
        with replacing(kept) as file:
            file.write_bytes(pickle.dumps(made))
    return pickle.loads(kept.read_bytes())


def examples(files: list[Path], encoder: Path, space: Workspace) -> list[Batch]:
    model = StandardModel.from_file(assembled(encoder, _untrained()))
    return [example for path in files for example in _recorded(path, model, space)]


def balanced(data: list[Batch]) -> list[Batch]:
    """Each fault is made as common in short examples as in long ones, so that length gives none away."""
    bands = [min(len(example.labels), _LONG) for example in data]
    totals = torch.ones(_LONG + 1, 1 + len(CLASSES))
    for band, example in zip(bands, data, strict=True):
        totals[band].index_add_(0, example.labels + 1, example.weights)
    odds = totals / totals[:, :1]
    factors = (totals.sum(0) / totals[:, 0].sum() / odds).clip(max=3)
    return [
        example._replace(weights=example.weights * factors[band, example.labels + 1])
        for band, example in zip(bands, data, strict=True)
    ]


def trained(data: list[Batch]) -> SentenceRGCN:
    torch.manual_seed(0)
    rgcn, held = _untrained(), len(data) // 12
    shuffled = balanced(data)
    Random(0).shuffle(shuffled)
    fine_tune(rgcn, rgcn, shuffled[:-held], shuffled[-held:], SCHEDULE)
    return rgcn.eval()
