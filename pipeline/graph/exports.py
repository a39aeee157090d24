"""Document graphs as DGL, npz, GraphML and py2neo objects, and the reading back of DGL and npz files."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from ..errors import CoherenceError, InputError
from ..models.devices import import_dgl
from ..nlp.coreference import coreference_edges
from ..runtime.release import VERSION
from . import ROLE_NAMES, DocumentGraph, Edges, GraphWithMeta, record

log = logging.getLogger("coherence")
FORMAT = 2
# Each relation, with its type in Neo4j.
_RELATIONS = {
    "adjacent": "NEXT",
    "entity": "SHARES_ENTITY",
    "knowledge": "KNOWLEDGE",
    "coreference": "COREFERS",
}
_DGL_MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _edges(graph: DocumentGraph) -> dict[str, Edges]:
    first = np.arange(max(len(graph) - 1, 0))
    adjacent = Edges(first, first + 1, np.ones(len(first)))
    edges = adjacent, graph.entity_edges(), graph.knowledge_edges(), coreference_edges(graph)
    return dict(zip(_RELATIONS, edges, strict=True))


def _edge_list(graph: DocumentGraph) -> Iterator[tuple[str, int, int, float]]:
    for relation, edges in _edges(graph).items():
        for source, target, weight in zip(*(column.tolist() for column in edges), strict=True):
            yield relation, source, target, weight


def vocabulary(graphs: Iterable[DocumentGraph]) -> dict[str, int]:
    """An id for each token. 0 is the empty string, for padding."""
    tokens = sorted({token for graph in graphs for sentence in graph.sentences for token in sentence.tokens})
    return {token: i for i, token in enumerate(["", *tokens])}


def _json_arrays(documents: Sequence[GraphWithMeta], tokens: Iterable[str]) -> dict[str, NDArray[np.uint8]]:
    """The header and the records as bytes: DGL keeps only tensors, and NumPy would pickle strings."""
    ids, stale = [d.id for d in documents], {d.id: d.stale for d in documents if d.stale}
    header = {"format": FORMAT, "written_by": VERSION, "ids": ids, "vocabulary": list(tokens), "stale": stale}
    records = (
        {"settings": dict(d.settings), "fields": dict(d.fields), "graph": record.to_record(d.graph)}
        for d in documents
    )
    lines = (json.dumps(one, separators=(",", ":")) for one in records)
    texts = {"coherence": json.dumps(header), "records": "\n".join(lines)}
    return {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}


def heterograph(graph: DocumentGraph, token_ids: Mapping[str, int]) -> Any:
    import torch

    relations = _edges(graph)
    ends = {
        ("sentence", name, "sentence"): (torch.tensor(edges.source), torch.tensor(edges.target))
        for name, edges in relations.items()
    }
    hetero = import_dgl().heterograph(ends, {"sentence": len(graph)})
    for name, edges in relations.items():
        hetero.edges[name].data["weight"] = torch.tensor(edges.weight, dtype=torch.float32)
    lengths = [len(sentence.tokens) for sentence in graph.sentences]
    tokens = torch.zeros(len(graph), max(lengths, default=0), dtype=torch.int64)
    for row, sentence in zip(tokens, graph.sentences, strict=True):
        row[: len(sentence.tokens)] = torch.tensor([token_ids[token] for token in sentence.tokens])
    hetero.ndata["tokens"], hetero.ndata["length"] = tokens, torch.tensor(lengths, dtype=torch.int64)
    return hetero


def write_dgl(documents: Sequence[GraphWithMeta], path: Path) -> None:
    """One heterograph for each document."""
    import torch

    token_ids = vocabulary(d.graph for d in documents)
    labels = {name: torch.tensor(data) for name, data in _json_arrays(documents, token_ids).items()}
    graphs = [heterograph(d.graph, token_ids) for d in documents]
    try:
        import_dgl().save_graphs(str(path), graphs, labels)
    except import_dgl().DGLError as error:
        raise OSError(str(error).partition("\n")[0]) from None


def write_npz(documents: Sequence[GraphWithMeta], path: Path) -> None:
    """One set of arrays, with sentences numbered through the file."""
    graphs = [d.graph for d in documents]
    token_ids = vocabulary(graphs)
    sentences = [sentence for graph in graphs for sentence in graph.sentences]
    starts = np.cumsum([0, *map(len, graphs)])
    arrays: dict[str, Any] = {
        "sentence_starts": starts,
        "token_starts": np.cumsum([0, *(len(sentence.tokens) for sentence in sentences)]),
        "tokens": np.fromiter((token_ids[token] for s in sentences for token in s.tokens), np.int32),
    }
    relations = [_edges(graph) for graph in graphs]
    for name in _RELATIONS:
        ends = [np.stack(edges[name][:2]) + start for edges, start in zip(relations, starts, strict=False)]
        arrays[name] = np.concatenate(ends, axis=1)
        arrays[f"{name}_weight"] = np.concatenate([edges[name].weight for edges in relations])
    arrays |= _json_arrays(documents, token_ids)
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def write_graphml(documents: Sequence[GraphWithMeta], path: Path) -> None:
    """One multigraph, for Gephi, Cytoscape, yEd and NetworkX."""
    import networkx

    union = networkx.MultiDiGraph(coherence_format=FORMAT)
    for d in documents:
        first = len(union)
        attributes = {"document": _NOT_XML.sub("\ufffd", d.id)} | ({"stale": d.stale} if d.stale else {})
        for i, sentence in enumerate(d.graph.sentences):
            union.add_node(first + i, **attributes, index=i, text=_NOT_XML.sub("\ufffd", sentence.text))
        for name, source, target, weight in _edge_list(d.graph):
            ends = first + source, first + target
            union.add_edge(*ends, key=f"{name}-{ends[0]}-{ends[1]}", relation=name, weight=weight)
    with path.open("wb") as file:
        networkx.write_graphml(union, file)


def subgraph(graph: DocumentGraph, stale: str | None = None) -> Any:
    """A py2neo Subgraph, which `Graph.create` can put in any Neo4j."""
    from py2neo import Node, Relationship, Subgraph

    document = Node("Document", id=graph.document.id, stale=stale)
    sentences = [Node("Sentence", index=i, text=sentence.text) for i, sentence in enumerate(graph.sentences)]
    phrases = {key: Node("Phrase", key=key, text=text) for key, text in graph.document.phrase_texts().items()}
    for known in graph.known:
        phrases[known.key]["entities"] = list(known.entities)
    relationships = [Relationship(document, "HAS_SENTENCE", sentence) for sentence in sentences]
    for name, source, target, weight in _edge_list(graph):
        properties: dict[str, object] = {} if name == "adjacent" else {"weight": weight}
        relationships.append(
            Relationship(sentences[source], _RELATIONS[name], sentences[target], **properties)
        )
    for node, sentence in zip(sentences, graph.sentences, strict=True):
        for key, role in sentence.phrase_roles().items():
            relationships.append(Relationship(node, "MENTIONS", phrases[key], role=ROLE_NAMES[role]))
    for link in graph.links:
        properties = {"relatedness": link.relatedness, "facts": link.facts, "via": link.via}
        relationships.append(Relationship(phrases[link.first], "RELATED", phrases[link.second], **properties))
    return Subgraph([document, *sentences, *phrases.values()], relationships)


def _file_format(path: Path) -> str | None:
    try:
        # Reading the start of a pipe would take it from its reader.
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(8)
        if start == _DGL_MAGIC:
            return "dgl"
        if path.suffix == ".npz":
            return "npz"
        if start.startswith(b"PK"):
            with ZipFile(path) as archive:
                return "npz" if "coherence.npy" in archive.namelist() else None
    except Exception:  # zipfile's errors have no common root. The text readers will name the damage.
        pass
    return None


def is_export(path: str) -> bool:
    return _file_format(Path(path)) is not None


def _read(path: Path) -> Iterator[GraphWithMeta]:
    if _file_format(path) == "dgl":
        labels = import_dgl().data.utils.load_labels(str(path))
        header, records = labels["coherence"].numpy(), labels["records"].numpy()
    else:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header, records = arrays["coherence"], arrays["records"]
    header = json.loads(header.tobytes())
    if (found := header["format"]) > FORMAT:
        raise InputError(
            f"{path} has export format {found}, and this release reads up to {FORMAT}. Upgrade text-coherence."
        )
    if stale := header.get("stale", {}):
        log.warning("%d of the graphs in %s were stale when they were exported.", len(stale), path)
    for line in records.tobytes().splitlines():
        # Format 1 put the graph after a tab.
        first, _, rest = line.partition(b"\t")
        stored = json.loads(first)
        graph = record.from_record(stored.get("graph") or json.loads(rest))
        yield GraphWithMeta(graph, stored["settings"], stored["fields"], stale.get(graph.document.id))


def read_export(path: Path) -> Iterator[GraphWithMeta]:
    try:
        yield from _read(path)
    except (CoherenceError, ImportError):
        raise
    except Exception as error:  # Damage comes out of DGL, zipfile, NumPy and json as a dozen kinds of error.
        cause = str(error).partition("\n")[0][:80]
        raise InputError(
            f"{path} is not a whole file from `coherence export` ({cause}). Export the graphs again."
        ) from None
