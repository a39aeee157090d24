"""Draw the training examples, parse and tokenize them, and keep them in the work folder."""

import multiprocessing
import pickle
from collections.abc import Iterator, Sequence
from itertools import islice, permutations
from pathlib import Path
from random import Random

import numpy as np
from batches import Group
from corpus import Corpus
from sampler import Draw, Drawn
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.models.deberta import tokenizer
from coherence.models.features import Features
from coherence.models.pretrained import DEBERTA_BASE
from coherence.models.verdicts import CLASSES
from coherence.models.windows import Window, split_windows
from coherence.runtime.files import replacing
from coherence.training.corruptions import Example

# The shares of groups that see no knowledge edges, and no edges but adjacency. Users have any base, or none.
_WITHOUT_FACTS, _WITHOUT_GRAPH = 0.8, 0.15
_SHARD = 1_000


def _table(rows: object, columns: int) -> np.ndarray:
    return np.array(list(rows), np.float32).reshape(-1, columns)


def _pointers(example: Example, windows: Sequence[tuple[Window, list[int]]], start: int) -> Iterator[tuple]:
    texts = [line.text.removesuffix(".") for line in example.lines]
    for window, sentences in windows:
        for row, i in islice(enumerate(sentences), window.context, None):
            if (line := example.lines[i]).fault in ("repeat", "contradiction") and line.weight:
                wanted, earlier = (line.related or line.text).removesuffix("."), row + (not line.related)
                found = [k for k in range(earlier) if texts[sentences[k]] == wanted]
                yield from ((start, start + row, start + k) for k in found[:1])
        start += len(sentences)


def _pairs(examples: Sequence[Example]) -> Iterator[tuple]:
    """A faulty sentence and itself where it is sound, or else its slot's sound one.

    What is peculiar to the sentence or the passage cancels out.
    """
    starts = np.cumsum([0, *(len(example.lines) for example in examples)])
    for side, other in permutations(range(len(examples)), 2):
        lines, others = examples[side].lines, examples[other].lines
        sound = {line.text: k for k, line in enumerate(others) if not line.fault}
        for i, line in enumerate(lines):
            same_slot = len(lines) == len(others) and not others[i].fault
            if (
                line.fault
                and line.weight
                and (k := sound.get(line.text, i if same_slot else None)) is not None
            ):
                yield starts[side] + i, starts[other] + k, line.weight


def _ranks(drawn: Drawn) -> Iterator[tuple]:
    """By their ratings, or else a text with a fault below its sound twin."""
    faults = [max(line.weight * bool(line.fault) for line in e.lines[1:] or e.lines) for e in drawn.examples]
    for worse, better in permutations(range(len(faults)), 2):
        if drawn.ratings:
            if (gap := drawn.ratings[better] - drawn.ratings[worse]) > 0:
                yield worse, better, gap / 2
        elif drawn.twins and faults[worse] and not faults[better]:
            yield worse, better, faults[worse]


def _group(drawn: Drawn, graphs: Sequence[DocumentGraph], use_graph: bool) -> Group:
    tokenize, windows, chunks, pointers = tokenizer(DEBERTA_BASE), [], [], []
    for example, graph in zip(drawn.examples, graphs, strict=True):
        some = list(split_windows(graph, tokenize))
        pointers += _pointers(example, some, sum(len(window.spans) for window in windows))
        chunks += np.bincount([i for window, owners in some for i in owners[window.context :]]).tolist()
        windows += [window for window, _ in some]
    features = Features.collate([Features.of(graph) for graph in graphs])
    relations = (features if use_graph else features.adjacent_only()).relations
    lines = [line for example in drawn.examples for line in example.lines]
    columns = (
        chunks,
        [len(sentence.tokens) for graph in graphs for sentence in graph.sentences],
        [CLASSES.index(line.fault) if line.fault else -1 for line in lines],
        [line.weight for line in lines],
        [strength for some in drawn.strengths for strength in some] or [np.nan] * len(lines),
    )
    scores = [0.1 + 0.85 * (rating - 1) / 8 for rating in drawn.ratings] or [np.nan] * len(graphs)
    edges = [np.column_stack([np.full(len(r.source), number), *r]) for number, r in enumerate(relations)]
    return Group(
        windows,
        features.nodes.astype(np.float32),
        np.concatenate(edges, dtype=np.float32),
        _table(zip(*columns, strict=True), len(columns)),
        _table(zip(map(len, graphs), scores, strict=True), 2),
        _table(pointers, 3),
        _table(_pairs(drawn.examples), 3),
        _table(_ranks(drawn), 3),
    )


def _write_shards(space: Workspace, corpus: Corpus, shards: Sequence[tuple[Path, Sequence]]) -> None:
    link = space.link("starter")
    for path, draws in shards:
        rng = Random(path.name)
        drawn, groups = [draw(rng) for draw in draws], []
        documents = iter(corpus.documents([example for some in drawn for example in some.examples]))
        for some in drawn:
            to_graph = link if rng.random() > _WITHOUT_FACTS else DocumentGraph
            graphs = [to_graph(document) for document in islice(documents, len(some.examples))]
            groups.append(_group(some, graphs, rng.random() > _WITHOUT_GRAPH))
        with replacing(path) as temporary:
            temporary.write_bytes(pickle.dumps(groups))
        print(f"Prepared {path.name}", flush=True)


def prepared(space: Workspace, corpus: Corpus, epoch: dict[str, list[Draw]]) -> list[Group]:
    """Shards that are there already are kept, so delete them after a change to the data or the sampler."""
    (folder := space.work / "examples").mkdir(exist_ok=True)
    shards = [
        (folder / f"{name}-{start // _SHARD:02}.pickle", draws[start : start + _SHARD])
        for name, draws in epoch.items()
        for start in range(0, len(draws), _SHARD)
    ]
    missing = [shard for shard in shards if not shard[0].exists()]
    fork, processes = multiprocessing.get_context("fork").Process, multiprocessing.cpu_count()
    workers = [
        fork(target=_write_shards, args=(space, corpus, missing[i::processes])) for i in range(processes)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return [group for path, _ in shards for group in pickle.loads(path.read_bytes())]
