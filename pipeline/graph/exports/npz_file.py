"""All the graphs as one set of NumPy arrays, with sentences numbered through the file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..built import Built
from . import arrays


def write(documents: Sequence[Built], path: Path) -> None:
    graphs = [built.graph for built in documents]
    numbers = arrays.vocabulary(graphs)
    sentences = [sentence for graph in graphs for sentence in graph.sentences]
    starts = np.cumsum([0, *map(len, graphs)])
    content: dict[str, Any] = {
        "sentence_starts": starts,
        "token_starts": np.cumsum([0, *(len(sentence.tokens) for sentence in sentences)]),
        "tokens": np.fromiter((numbers[token] for s in sentences for token in s.tokens), np.int32),
    }
    found = [arrays.edges(graph) for graph in graphs]
    for name in arrays.RELATIONS:
        ends = [np.stack(edges[name][:2]) + start for edges, start in zip(found, starts, strict=False)]
        content[name] = np.concatenate(ends, axis=1)
        content[f"{name}_weight"] = np.concatenate([edges[name].weight for edges in found])
    content |= arrays.described(documents, numbers)
    with path.open("wb") as file:
        np.savez_compressed(file, **content)


def read(path: Path) -> Iterator[Built]:
    with path.open("rb") as raw, np.load(raw, allow_pickle=False) as file:
        yield from arrays.restored(path, file["coherence"], file["records"])
