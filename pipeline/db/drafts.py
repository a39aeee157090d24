"""Graphs too large for one transaction, which would have to hold all of their edges in the server's heap.

Such a graph is written in batches, on nodes that have only the label :CoherenceDraft, and one small transaction
then gives them their labels and their document. A large old graph leaves the same way, as :CoherenceWaste.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise

from xxhash import xxh3_128_hexdigest

from ..graph import DocumentGraph, record
from .database import Database, Transaction
from .graph_rows import Rows, graph_parts

_BATCH = 10_000
_DOING = "storing a long document"


def is_large(graph: DocumentGraph) -> bool:
    edges = len(graph.entity_edges().weight) + len(graph.knowledge_edges().weight) + len(graph.links)
    return edges > 2 * _BATCH


def _batches(rows: Rows) -> Iterator[list[tuple[object, ...]]]:
    while batch := list(islice(rows, _BATCH)):
        yield batch


def lock_name(kind: str, corpus: str, id: str) -> str:
    return f"{kind} {xxh3_128_hexdigest(json.dumps([corpus, id]).encode())}"


@contextmanager
def written(
    shared: Database, corpus: str, graph: DocumentGraph, projection: str, distance: bool
) -> Iterator[Database]:
    """While the block lasts, the graph is its document's only draft. Unless adopted, it then becomes waste."""
    parts, draft = graph_parts(graph, projection, distance), [corpus, graph.document.id]
    with shared.holding(lock_name("draft", *draft), _DOING) as database:
        database.write("drafts/abandon", draft=draft)  # What a killed run left.
        sentences, phrases = (
            [
                row["id"]
                for rows in _batches(parts[kind])
                for row in database.write(f"drafts/{kind}", rows=rows, draft=draft)
            ]
            for kind in ("sentences", "phrases")
        )
        database.write("drafts/record", json=record.to_json(graph), draft=draft)
        relationships: dict[str, Rows] = {
            "next": pairwise(sentences),
            "mentions": ((sentences[a], phrases[b], role) for a, b, role in parts["mentions"]),
            "links": ((phrases[a], phrases[b], *rest) for a, b, *rest in parts["links"]),
            "references": ((sentences[a], sentences[b], *rest) for a, b, *rest in parts["references"]),
            "matches": ((phrases[a], name) for a, name in parts["matches"]),
            "entity_edges": ((sentences[a], sentences[b], w) for a, b, w in parts["entity_edges"]),
            "knowledge_edges": ((sentences[a], sentences[b], w) for a, b, w in parts["knowledge_edges"]),
        }
        for kind, rows in relationships.items():
            for batch in _batches(rows):
                database.write(f"drafts/{kind}", rows=batch)
        yield database
        database.write("drafts/abandon", draft=draft)


def discard(database: Database, corpus: str) -> None:
    """Turn the drafts that killed runs left in a corpus into waste."""
    for row in database.read("drafts/of_corpus", corpus=corpus):
        with database.holding(lock_name("draft", *row["draft"]), _DOING) as holder:
            holder.write("drafts/abandon", **row)


def sweep(database: Database) -> None:
    """Delete the waste, a batch at a time."""

    def some(transaction: Transaction) -> None:
        transaction.lock("sweep")
        transaction.run("drafts/sweep", most=_BATCH)

    while database.read("drafts/any_waste"):
        database.atomically(some)
