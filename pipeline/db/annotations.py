"""What users add to sentences and phrases, carried over when a document's graph is written again."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence

from .database import Row, Transaction


def _nodes(transaction: Transaction, document: Row) -> Row:
    return transaction.run("annotations/nodes", corpus=document["corpus"], id=document["id"])[0]


def read(transaction: Transaction, documents: Sequence[Row]) -> list[Row]:
    """Call it before the documents' graphs are deleted."""
    found = transaction.run("annotations/read", batch={"documents": documents})
    if any(node["relationships"] for document in found for node in document["nodes"]):
        # A relationship may lead into a document that another writer is replacing, so such writers take turns.
        transaction.lock("annotations")
        found = transaction.run("annotations/read", batch={"documents": documents})
    return [document | _nodes(transaction, document) for document in found]


def _successors(old: Row, new: Row) -> dict[str, str | None]:
    """For each old node, the new one. A sentence that was edited or removed has none."""
    phrases = {key: id for id, key in new["phrases"]}
    found: dict[str, str | None] = {id: phrases.get(key) for id, key in old["phrases"]}
    alike: defaultdict[str, deque[str]] = defaultdict(deque)
    for id, text, _ in new["sentences"]:
        alike[text].append(id)
    starts = [start for _, _, start in new["sentences"]]
    for id, text, start in old["sentences"]:
        if not old["changed"] and starts:
            # By place, since another release may split the same text differently.
            found[id] = new["sentences"][max(bisect_right(starts, start) - 1, 0)][0]
        else:
            found[id] = alike[text].popleft() if alike[text] else None
    return found


def restore(transaction: Transaction, annotated: Sequence[Row]) -> None:
    """Call it once the new graphs are written."""
    if not annotated:
        return
    successors: dict[str, str | None] = {}
    for document in annotated:
        successors |= _successors(document, _nodes(transaction, document))
    nodes = [node for document in annotated for node in document["nodes"] if successors[node["id"]]]
    rows = [
        {
            "old": n["id"],
            "new": successors[n["id"]],
            "labels": n["labels"],
            "properties": dict(n["properties"]),
        }
        for n in nodes
    ]
    transaction.run("annotations/restore", rows=rows)
    relationships = {
        found["id"]: found | {end: successors.get(found[end], found[end]) for end in ("start", "end")}
        for node in nodes
        for found in node["relationships"]
    }
    transaction.run("rebuild/restore_relationships", rows=list(relationships.values()))
