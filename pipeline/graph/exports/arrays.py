"""What DGL and npz files have in common: edges and tokens as arrays, and each graph's full record."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...runtime.release import VERSION
from .. import DocumentGraph, Edges, record
from ..built import Built

log = logging.getLogger("coherence")
FORMAT = 2
Bytes = NDArray[np.uint8]
RELATIONS = ("adjacent", "entity", "knowledge", "coreference")


def edges(graph: DocumentGraph) -> dict[str, Edges]:
    first = np.arange(max(len(graph) - 1, 0))
    adjacent = Edges(first, first + 1, np.ones(len(first)))
    found = adjacent, graph.entity_edges(), graph.knowledge_edges(), graph.coreference_edges()
    return dict(zip(RELATIONS, found, strict=True))


def vocabulary(graphs: Iterable[DocumentGraph]) -> dict[str, int]:
    """A number for each token. 0 is the empty string, for padding."""
    tokens = sorted({token for graph in graphs for sentence in graph.sentences for token in sentence.tokens})
    return {token: number for number, token in enumerate(["", *tokens])}


def _bytes(text: str) -> Bytes:
    return np.frombuffer(text.encode(), np.uint8).copy()


def described(documents: Sequence[Built], tokens: Iterable[str]) -> dict[str, Bytes]:
    """UTF-8 JSON as bytes, since DGL keeps only tensors and NumPy would pickle strings of mixed length."""
    ids = [built.id for built in documents]
    about = {"format": FORMAT, "written_by": VERSION, "ids": ids, "vocabulary": list(tokens)}
    about["stale"] = {built.id: built.stale for built in documents if built.stale}
    lines = (
        json.dumps(
            {
                "settings": dict(built.settings),
                "fields": dict(built.fields),
                "graph": record.to_record(built.graph),
            },
            separators=(",", ":"),
        )
        for built in documents
    )
    return {"coherence": _bytes(json.dumps(about)), "records": _bytes("\n".join(lines))}


def restored(path: Path, about: Bytes, records: Bytes) -> Iterator[Built]:
    header = json.loads(about.tobytes())
    if (found := header["format"]) > FORMAT:
        raise InputError(
            f"{path} has export format {found}, and this release reads up to {FORMAT}. Upgrade text-coherence."
        )
    if stale := header.get("stale"):
        log.warning("%d of the graphs in %s were stale when they were exported.", len(stale), path)
    for line in records.tobytes().splitlines():
        # Format 1 put the graph after a tab.
        first, _, graph = line.partition(b"\t")
        stored = json.loads(first)
        found = record.from_record(stored.get("graph") or json.loads(graph))
        yield Built(found, stored["settings"], stored["fields"], (stale or {}).get(found.document.id))
