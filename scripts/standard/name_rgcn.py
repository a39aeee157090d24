"""Train the network that finds a name that does not belong, and set where its marks begin."""

import pickle
from itertools import chain
from random import Random

import numpy as np
import swaps
import torch
from swaps import Base, Case
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.models.names import NameGraph, NameRGCN, name_graph
from coherence.models.rgcn import Relation

FULL, HALF, NONE = 0.9, 0.45, 0.0
TRAIN = [
    *(
        Base(cover, general, 400)
        for cover in (1, FULL, 0.8, 0.65, HALF)
        for general in ("none", "none", "starter")
    ),
    *(Base(cover, "none", 12) for cover in (1, FULL, 0.75, 0.5) for _ in range(12)),
    *(Base(cover, "starter", 60) for cover in (1, FULL, 0.75)),
    *(Base(cover, general, 500) for cover in (0.15, NONE) for general in ("starter", "open")),
]
DEV = [
    Base(FULL, "none", 500),
    Base(FULL, "starter", 500),
    Base(HALF, "none", 500),
    Base(NONE, "starter", 500),
    Base(NONE, "open", 500),
]
# The share of sound texts that may have a name marked, under a base that covers them.
FALSE_MARKS = 0.04
EPOCHS, BATCH = 12, 64
Example = tuple[NameGraph, np.ndarray]


def _example(graph: DocumentGraph, case: Case | None) -> Example:
    found, wrong = name_graph(graph, range(len(graph))), set()
    if case:
        start, end = case.span
        wrong = {
            p.key for p in graph.sentences[case.sentence].all_phrases() if p.start < end and start < p.end
        }
    return found, np.array([key in wrong for key in found.keys], bool)


def examples(space: Workspace, part: str, bases: list[Base]) -> list[list[tuple[Example, Example]]]:
    """For each base, each text as written and with its swap."""
    path = space.work / f"swaps-{part}.pickle"
    if not path.exists():
        pool, rng, made = swaps.texts(space, part), Random(part), []
        for base in bases:
            general = None if base.general == "none" else space.table(base.general)
            cases = swaps.cases(pool, base, general, space, rng)
            made.append([(_example(case.sound, None), _example(case.swapped, case)) for case in cases])
        path.write_bytes(pickle.dumps(made))
    return pickle.loads(path.read_bytes())


@torch.no_grad()
def _highest(network: NameRGCN, example: Example, among: np.ndarray | bool = True) -> float:
    found = example[0]
    return max(network(found)[found.suspect & among].tolist(), default=-99) if found.suspect.any() else -99


def _collate(parts: tuple[NameGraph, ...]) -> NameGraph:
    keys, places, features, suspect, relations = zip(*parts, strict=True)
    joined = Relation.collate(relations, [len(some) for some in keys])
    return NameGraph([*chain(*keys)], [*chain(*places)], np.vstack(features), np.concatenate(suspect), joined)


def trained(space: Workspace) -> NameRGCN:
    torch.manual_seed(0)
    network, rng = NameRGCN(), Random(0)
    train = [
        side
        for pairs in examples(space, "train", TRAIN)
        for pair in pairs
        for side in pair
        if side[0].suspect.any()
    ]
    optimiser = torch.optim.AdamW(network.parameters(), 5e-3, weight_decay=0.05)
    for epoch in range(EPOCHS):
        rng.shuffle(train)
        optimiser.param_groups[0]["lr"] = 5e-3 * (1 - epoch / EPOCHS)
        for start in range(0, len(train), BATCH):
            parts, labels = zip(*train[start : start + BATCH], strict=True)
            found, wrong = _collate(parts), torch.tensor(np.concatenate(labels), dtype=torch.float32)
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                network(found)[found.suspect], wrong[found.suspect]
            ).backward()
            optimiser.step()
    network.eval()
    dev = examples(space, "dev", DEV)
    sound = [_highest(network, pair[0]) for pairs in dev[:2] for pair in pairs]
    with torch.no_grad():
        network.output[-1].bias -= (shift := float(np.quantile(sound, 1 - FALSE_MARKS)))
    print(f"Marks begin at log-odds of {shift:.2f}.")
    for base, pairs in zip(DEV, dev, strict=True):
        false, found = np.array([(_highest(network, a), _highest(network, b, b[1])) for a, b in pairs]).T
        print(
            f"{base}: {np.mean(found > 0):.1%} of swaps marked, and {np.mean(false > 0):.1%} of sound texts"
        )
    return network
