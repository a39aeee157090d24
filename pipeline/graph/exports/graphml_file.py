"""All the graphs in one GraphML file, for Gephi, Cytoscape, yEd and NetworkX."""

import re
from collections.abc import Sequence
from pathlib import Path

import networkx

from ..built import Built
from . import arrays

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def write(documents: Sequence[Built], path: Path) -> None:
    whole = networkx.MultiDiGraph(coherence_format=arrays.FORMAT)
    for built in documents:
        first, about = (
            len(whole),
            {"document": _xml(built.id)} | ({"stale": built.stale} if built.stale else {}),
        )
        for index, sentence in enumerate(built.graph.sentences):
            whole.add_node(first + index, **about, index=index, text=_xml(sentence.text))
        for name, edges in arrays.edges(built.graph).items():
            for source, target, weight in zip(*(column.tolist() for column in edges), strict=True):
                ends = first + source, first + target
                whole.add_edge(*ends, key=f"{name}-{ends[0]}-{ends[1]}", relation=name, weight=weight)
    with path.open("wb") as file:
        networkx.write_graphml(whole, file)
