"""One DGL heterograph for each document."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...models.dgl_import import dgl
from .. import DocumentGraph
from ..built import Built
from . import arrays


def heterograph(graph: DocumentGraph, numbers: Mapping[str, int]) -> Any:
    found = arrays.edges(graph)
    ends = {
        ("sentence", name, "sentence"): (torch.tensor(edges.source), torch.tensor(edges.target))
        for name, edges in found.items()
    }
    made = dgl().heterograph(ends, {"sentence": len(graph)})
    for name, edges in found.items():
        made.edges[name].data["weight"] = torch.tensor(edges.weight, dtype=torch.float32)
    lengths = [len(sentence.tokens) for sentence in graph.sentences]
    tokens = torch.zeros(len(graph), max(lengths, default=0), dtype=torch.int64)
    for row, sentence in zip(tokens, graph.sentences, strict=True):
        row[: len(sentence.tokens)] = torch.tensor([numbers[token] for token in sentence.tokens])
    made.ndata["tokens"], made.ndata["length"] = tokens, torch.tensor(lengths, dtype=torch.int64)
    return made


def write(documents: Sequence[Built], path: Path) -> None:
    numbers = arrays.vocabulary(built.graph for built in documents)
    labels = {name: torch.from_numpy(data) for name, data in arrays.described(documents, numbers).items()}
    graphs = [heterograph(built.graph, numbers) for built in documents]
    try:
        dgl().save_graphs(str(path), graphs, labels)
    except dgl().DGLError as error:
        raise OSError(str(error).partition("\n")[0]) from None


def read(path: Path) -> Iterator[Built]:
    library = dgl()
    try:
        labels = library.data.utils.load_labels(str(path))
    except library.DGLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    yield from arrays.restored(path, labels["coherence"].numpy(), labels["records"].numpy())
