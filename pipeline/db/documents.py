"""Write and delete documents, with their graphs and scores. Each document changes atomically.

A large graph does not fit in one transaction. It is written in batches, on nodes that have only the label
:CoherenceDraft, and one small transaction then commits them: it gives them their labels and their document.
A large old graph is marked :CoherenceWaste, and garbage-collected in batches.

Planning a statement costs Neo4j as much as storing a hundred documents. It plans again for each size of a list
or a string among the parameters, so those are sent inside one map, `batch`. It also plans again as the store
grows, which the statements that only seek by index tell it to skip.
"""

import json
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from ..graph import ROLE_NAMES, DocumentGraph, Edges, record
from ..nlp.coreference import cross_sentence_links
from ..runtime.release import built_by
from .database import Database, Row, Transaction

_BATCH = 10_000
_DROP_BATCH = 100
Key = tuple[str, str]  # corpus, id
Rows = Iterator[tuple[Any, ...]]
_key = itemgetter("corpus", "id")


@dataclass(frozen=True)
class Provenance:
    """How a run's graphs and scores are made."""

    settings: str  # all that the edges depend on
    knowledge: str
    method: str
    options: str
    signature: str
    projection: str
    distance: bool


class File(NamedTuple):
    """Where a text was read. `root` is the folder or file that was given, if the corpus is named after it."""

    path: str | None = None
    file_hash: str | None = None
    root: str | None = None


@dataclass(frozen=True)
class Scored:
    """`layout` is a hash of its headings, lists, tables and questions. `score` is its Score node's properties.

    One that is not `named` has a name that the caller did not choose. An earlier text of that name is renamed,
    unless it came from the same `file`.
    """

    corpus: str
    text_hash: str
    layout: str
    graph: DocumentGraph
    score: Row | None = None
    named: bool = True
    file: File = field(default_factory=File)

    @property
    def key(self) -> Row:
        return {"corpus": self.corpus, "id": self.graph.document.id}


def unchanged(database: Database, keys: Sequence[tuple[str, ...]], provenance: Provenance) -> dict[Key, Row]:
    """The stored results for those (corpus, id, text hash, layout) that were scored as they would be now."""
    batch = {"documents": keys, "settings": provenance.settings, "signature": provenance.signature}
    rows = database.read("documents/unchanged", batch=batch | {"built_by": built_by()})
    return {(row.pop("corpus"), row.pop("id")): row for row in rows}


def note_files(transaction: Transaction, files: Mapping[Key, File]) -> None:
    rows = [{"corpus": corpus, "id": id, **file._asdict()} for (corpus, id), file in files.items()]
    transaction.run("documents/note_files", batch={"documents": rows})


def save(database: Database, documents: Sequence[Scored], provenance: Provenance) -> None:
    """Replace the documents' graphs, and their scores by this method and these options."""
    small: dict[Key, Scored] = {}
    for scored in documents:
        key, graph = _key(scored.key), scored.graph
        # Several callers' texts may come with one id, and are then stored in turn.
        if key in small:
            _save_small(database, list(small.values()), provenance)
            small.clear()
        edges = len(graph.entity_edges().weight) + len(graph.knowledge_edges().weight) + len(graph.links)
        if edges > 2 * _BATCH:
            _save_large(database, scored, provenance)
        else:
            small[key] = scored
    if small:
        _save_small(database, list(small.values()), provenance)


def drop(database: Database, documents: Sequence[Row]) -> None:
    """Each has its `corpus`, its `id` and whether it is `long`."""

    def delete(batch: Sequence[Row], transaction: Transaction) -> None:
        transaction.lock(*(lock_name("document", *_key(row)) for row in batch))
        _delete(transaction, batch)

    for batch in _batches(documents, _DROP_BATCH):
        database.atomically(partial(delete, batch))
        collect_garbage(database)


def discard_uncommitted(database: Database, corpus: str) -> None:
    """Mark as garbage the large graphs that killed runs left in a corpus."""
    for row in database.read("batched/of_corpus", corpus=corpus):
        with _lock_batches(database, row["draft"]) as holder:
            holder.write("batched/discard", **row)


def collect_garbage(database: Database) -> None:
    def delete(transaction: Transaction) -> None:
        transaction.lock("sweep")
        transaction.run("batched/delete_garbage", most=_BATCH)

    while database.read("batched/any_garbage"):
        database.atomically(delete)


def lock_name(kind: str, corpus: str, id: str) -> str:
    return f"{kind} {xxh3_128_hexdigest(json.dumps([corpus, id]).encode())}"


def _lock_batches(database: Database, key: Sequence[str]) -> AbstractContextManager[Database]:
    return database.holding(lock_name("draft", *key), "storing a long document")


def _batches(rows: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rows = iter(rows)
    while batch := list(islice(rows, size)):
        yield batch


def _graph_rows(graph: DocumentGraph, provenance: Provenance) -> dict[str, Rows]:
    """The nodes and the relationships, which refer to sentences and phrases by their indices in these lists."""

    def edges(arrays: Edges) -> Rows:
        return zip(*(column.tolist() for column in arrays), strict=True)

    texts = graph.document.phrase_texts()
    index = {key: i for i, key in enumerate(texts)}
    return {
        "sentences": ((i, s.text, s.start, s.end) for i, s in enumerate(graph.sentences)),
        "phrases": iter(texts.items()),
        "mentions": (
            (i, index[key], ROLE_NAMES[role])
            for i, sentence in enumerate(graph.sentences)
            for key, role in sentence.phrase_roles().items()
        ),
        "entity_edges": edges(graph.entity_edges(provenance.projection, distance=provenance.distance)),
        "knowledge_edges": edges(graph.knowledge_edges()),
        "references": (
            (r.antecedent_sentence, r.sentence, r.key, graph.sentences[r.sentence].text[r.start : r.end])
            for r in cross_sentence_links(graph)
        ),
        "links": ((index[k.first], index[k.second], k.relatedness, k.facts, k.via) for k in graph.links),
        "matches": iter(
            sorted({(index[known.key], name) for known in graph.known for name in known.entities})
        ),
    }


def _save_small(database: Database, documents: Sequence[Scored], provenance: Provenance) -> None:
    graphs = [
        scored.key
        | {"json": record.to_json(scored.graph)}
        | {kind: list(rows) for kind, rows in _graph_rows(scored.graph, provenance).items()}
        for scored in documents
    ]

    def write_graphs(transaction: Transaction, keys: set[Key]) -> None:
        transaction.run("documents/write_graphs", batch={"graphs": [g for g in graphs if _key(g) in keys]})

    if database.atomically(partial(_upsert, documents, provenance, write_graphs)):
        collect_garbage(database)


class _StaleGraphError(Exception):
    """Rolls back a transaction that would leave a document without its graph."""


def _save_large(database: Database, scored: Scored, provenance: Provenance) -> None:
    def roll_back(transaction: Transaction, keys: set[Key]) -> None:
        raise _StaleGraphError

    def commit(transaction: Transaction, keys: set[Key]) -> None:
        transaction.run("batched/commit", **scored.key)

    # If the stored graph is current, only the score is written.
    with suppress(_StaleGraphError):
        database.atomically(partial(_upsert, [scored], provenance, roll_back))
        return
    key = _key(scored.key)
    with _lock_batches(database, key) as holder:
        holder.write("batched/discard", draft=key)  # What a killed run left.
        _write_batches(holder, scored.graph, provenance, key)
        holder.atomically(partial(_upsert, [scored], provenance, commit))
        holder.write("batched/discard", draft=key)  # If another writer stored the same graph first.
    collect_garbage(database)


def _write_batches(database: Database, graph: DocumentGraph, provenance: Provenance, key: Key) -> None:
    def write(kind: str, rows: Rows) -> list[str]:
        results = (
            database.write(f"batched/{kind}", rows=batch, draft=key) for batch in _batches(rows, _BATCH)
        )
        return [row["id"] for result in results for row in result]

    parts = _graph_rows(graph, provenance)
    sentences, phrases = write("sentences", parts["sentences"]), write("phrases", parts["phrases"])
    database.write("batched/record", json=record.to_json(graph), draft=key)
    write("next", pairwise(sentences))
    write("matches", ((phrases[a], name) for a, name in parts["matches"]))
    for kind, starts, ends in (
        ("mentions", sentences, phrases),
        ("links", phrases, phrases),
        ("references", sentences, sentences),
        ("entity_edges", sentences, sentences),
        ("knowledge_edges", sentences, sentences),
    ):
        write(kind, ((starts[a], ends[b], *properties) for a, b, *properties in parts[kind]))


def _upsert(
    documents: Sequence[Scored],
    provenance: Provenance,
    write_graphs: Callable[[Transaction, set[Key]], None],
    transaction: Transaction,
) -> bool:
    """Store the documents and their scores, and have the graphs written that are new or stale.

    Returns whether that left garbage.
    """

    def insert(rows: list[Row]) -> list[Row]:
        new.update(map(_key, transaction.run("documents/add", batch={"documents": rows})))
        return [row for row in rows if _key(row) not in new]

    transaction.lock(*(lock_name("document", **scored.key) for scored in documents))
    new: set[Key] = set()
    existing, garbage = insert([_properties(scored, provenance) for scored in documents]), False
    if unnamed := [scored for scored in documents if not scored.named and _key(scored.key) not in new]:
        garbage = _rename_conflicts(transaction, unnamed)
        existing = insert(existing)
    if files := {_key(scored.key): scored.file for scored in documents if scored.file.root}:
        note_files(transaction, files)
    method = {"method": provenance.method, "options": provenance.options}
    stale = transaction.run("documents/update", batch=method | {"documents": existing}) if existing else []
    annotated = _read_annotations(transaction, stale) if stale else []
    if stale:
        transaction.run("documents/clear", batch={"documents": stale})
    common = method | {"signature": provenance.signature, "built_by": built_by()}
    scores = [s.key | {"score": s.score | common | {"layout": s.layout}} for s in documents if s.score]
    transaction.run("documents/write_scores", batch={"scores": scores})
    if new or stale:
        write_graphs(transaction, new.union(map(_key, stale)))
    if annotated:
        _restore_annotations(transaction, annotated)
    return garbage or any(row["long"] for row in stale)


def _properties(scored: Scored, provenance: Provenance) -> Row:
    return scored.key | {
        "text_hash": scored.text_hash,
        "layout": scored.layout,
        "settings": provenance.settings,
        "knowledge": provenance.knowledge,
        "built_by": built_by(),
        "path": scored.file.path,
        "file_hash": scored.file.file_hash,
        "sentences": len(scored.graph),
        "entity_edges": len(scored.graph.entity_edges().weight),
        "knowledge_edges": len(scored.graph.knowledge_edges().weight),
    }


def _delete(transaction: Transaction, documents: Sequence[Row]) -> None:
    for step in "clear", "drop":
        transaction.run(f"documents/{step}", batch={"documents": documents})


def _rename_conflicts(transaction: Transaction, documents: Sequence[Scored]) -> bool:
    """Give other texts under these ids new ones. Returns whether that left garbage."""
    rows = [
        scored.key
        | {"text_hash": scored.text_hash, "path": scored.file.path}
        | {"sentences": [sentence.text for sentence in scored.graph.sentences]}
        for scored in documents
    ]
    if taken := transaction.run("documents/rename_conflicts", documents=rows):
        # These texts were renamed once before. The later copy stays, with the scores of both.
        transaction.run("documents/merge_scores", documents=taken)
        _delete(transaction, [row | {"id": row["renamed"]} for row in taken])
        transaction.run("documents/rename_conflicts", documents=rows)
    return any(row["long"] for row in taken)


def _nodes(transaction: Transaction, document: Row) -> Row:
    return transaction.run("annotations/nodes", corpus=document["corpus"], id=document["id"])[0]


def _read_annotations(transaction: Transaction, documents: Sequence[Row]) -> list[Row]:
    """The labels, properties and relationships that users have added to sentences and phrases."""
    found = transaction.run("annotations/read", batch={"documents": documents})
    if any(node["relationships"] for document in found for node in document["nodes"]):
        # A relationship may lead into a document that another writer is replacing, so such writers serialise.
        transaction.lock("annotations")
        found = transaction.run("annotations/read", batch={"documents": documents})
    return [document | _nodes(transaction, document) for document in found]


def _align(old: Row, new: Row) -> dict[str, str | None]:
    """For each old node's id, the new node's. A sentence that was edited or removed has none."""
    phrases = {key: id for id, key in new["phrases"]}
    found: dict[str, str | None] = {id: phrases.get(key) for id, key in old["phrases"]}
    by_text: defaultdict[str, deque[str]] = defaultdict(deque)
    for id, text, _ in new["sentences"]:
        by_text[text].append(id)
    starts = [start for _, _, start in new["sentences"]]
    for id, text, start in old["sentences"]:
        if not old["changed"] and starts:
            # By offset, since another release may split the same text differently.
            found[id] = new["sentences"][max(bisect_right(starts, start) - 1, 0)][0]
        else:
            found[id] = by_text[text].popleft() if by_text[text] else None
    return found


def _restore_annotations(transaction: Transaction, annotated: Sequence[Row]) -> None:
    new_id: dict[str, str | None] = {}
    for document in annotated:
        new_id |= _align(document, _nodes(transaction, document))
    nodes = [node for document in annotated for node in document["nodes"] if new_id[node["id"]]]
    rows = [node | {"new": new_id[node["id"]], "properties": dict(node["properties"])} for node in nodes]
    transaction.run("annotations/restore", rows=rows)
    relationships = {
        found["id"]: found | {end: new_id.get(found[end], found[end]) for end in ("start", "end")}
        for node in nodes
        for found in node["relationships"]
    }
    transaction.run("rebuild/restore_relationships", rows=list(relationships.values()))
