"""Document graphs and their scores.

Planning a statement costs Neo4j as much as storing a hundred documents. It plans again for each size of a list
or a string among the parameters, so those are sent inside one map, `batch`. It also plans again as the store
grows, which the statements that only seek by index tell it to skip.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from ..graph import DocumentGraph
from ..runtime.release import built_by
from . import annotations, drafts
from .database import Database, Row, Transaction
from .graph_rows import graph_rows

_DROPPED_AT_ONCE = 100
Key = tuple[str, str]  # corpus, id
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


NO_FILE = File()


@dataclass(frozen=True)
class Scored:
    """`layout` stands for where its headings were. `score` holds the properties of its Score node.

    One that is not `named` has a name that the caller did not choose. It moves an earlier text aside, unless
    that came from the same `file`.
    """

    corpus: str
    text_hash: str
    layout: str
    graph: DocumentGraph
    score: Row | None = None
    named: bool = True
    file: File = NO_FILE

    @property
    def key(self) -> Row:
        return {"corpus": self.corpus, "id": self.graph.document.id}


def unchanged(database: Database, wanted: Sequence[tuple[str, ...]], made: Provenance) -> dict[Key, Row]:
    """The stored results for those (corpus, id, text hash, layout) that were scored as they would be now."""
    batch = {"documents": wanted, "settings": made.settings, "signature": made.signature}
    rows = database.read("documents/unchanged", batch=batch | {"built_by": built_by()})
    return {(row.pop("corpus"), row.pop("id")): row for row in rows}


def note_files(transaction: Transaction, files: Mapping[Key, File]) -> None:
    rows = [{"corpus": corpus, "id": id, **file._asdict()} for (corpus, id), file in files.items()]
    transaction.run("documents/note_files", batch={"documents": rows})


class _NoGraphError(Exception):
    """Rolls back a transaction that would leave a document without its graph."""


def _head(scored: Scored, made: Provenance) -> Row:
    return scored.key | {
        "text_hash": scored.text_hash,
        "layout": scored.layout,
        "settings": made.settings,
        "knowledge": made.knowledge,
        "built_by": built_by(),
        "path": scored.file.path,
        "file_hash": scored.file.file_hash,
        "sentences": len(scored.graph),
        "entity_edges": len(scored.graph.entity_edges().weight),
        "knowledge_edges": len(scored.graph.knowledge_edges().weight),
    }


def _lock(transaction: Transaction, keys: Sequence[Row]) -> None:
    transaction.lock(*(drafts.lock_name("document", **key) for key in keys))


def _drop(transaction: Transaction, documents: Sequence[Row]) -> None:
    for step in "clear", "drop":
        transaction.run(f"documents/{step}", batch={"documents": documents})


def _move_aside(transaction: Transaction, documents: Sequence[Scored]) -> bool:
    """Give other texts under these ids new ones. Returns whether that left waste."""
    rows = [
        scored.key
        | {"text_hash": scored.text_hash, "path": scored.file.path}
        | {"sentences": [sentence.text for sentence in scored.graph.sentences]}
        for scored in documents
    ]
    taken = transaction.run("documents/move_aside", documents=rows)
    if taken:
        # These texts were moved aside once before. The later copy stays, with the scores of both.
        transaction.run("documents/pass_scores", documents=taken)
        _drop(transaction, [row | {"id": row["aside"]} for row in taken])
        transaction.run("documents/move_aside", documents=rows)
    return any(row["long"] for row in taken)


def _replace(
    transaction: Transaction,
    documents: Sequence[Scored],
    made: Provenance,
    write_graphs: Callable[[set[Key]], object],
) -> bool:
    """Store the documents and their scores, and have the graphs written that are new or out of date.

    Returns whether there is waste to sweep.
    """

    def add(heads: list[Row]) -> list[Row]:
        new.update(map(_key, transaction.run("documents/add", batch={"documents": heads})))
        return [head for head in heads if _key(head) not in new]

    _lock(transaction, [scored.key for scored in documents])
    new: set[Key] = set()
    old, waste = add([_head(scored, made) for scored in documents]), False
    if unnamed := [scored for scored in documents if not scored.named and _key(scored.key) not in new]:
        waste = _move_aside(transaction, unnamed)
        old = add(old)
    if files := {_key(scored.key): scored.file for scored in documents if scored.file.root}:
        note_files(transaction, files)
    method = {"method": made.method, "options": made.options}
    stale = transaction.run("documents/renew", batch=method | {"documents": old}) if old else []
    annotated = annotations.read(transaction, stale) if stale else []
    if stale:
        transaction.run("documents/clear", batch={"documents": stale})
    common = method | {"signature": made.signature, "built_by": built_by()}
    scores = [
        scored.key | {"score": scored.score | common | {"layout": scored.layout}}
        for scored in documents
        if scored.score
    ]
    transaction.run("documents/write_scores", batch={"scores": scores})
    if new or stale:
        write_graphs(new.union(map(_key, stale)))
    annotations.restore(transaction, annotated)
    return waste or any(row["long"] for row in stale)


def _save_small(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    rows = [scored.key | graph_rows(scored.graph, made.projection, made.distance) for scored in documents]

    def write(transaction: Transaction) -> bool:
        def graphs(keys: set[Key]) -> None:
            wanted = [row for row in rows if _key(row) in keys]
            transaction.run("documents/write_graphs", batch={"graphs": wanted})

        return _replace(transaction, documents, made, graphs)

    if database.atomically(write):
        drafts.sweep(database)


def _save_large(database: Database, scored: Scored, made: Provenance) -> None:
    def refuse(_: set[Key]) -> None:
        raise _NoGraphError

    def keep(transaction: Transaction) -> None:
        _replace(transaction, [scored], made, refuse)

    def adopt(transaction: Transaction) -> None:
        _replace(transaction, [scored], made, lambda _: transaction.run("drafts/adopt", **scored.key))

    with suppress(_NoGraphError):
        return database.atomically(keep)
    with drafts.written(database, scored.corpus, scored.graph, made.projection, made.distance) as holder:
        holder.atomically(adopt)
    drafts.sweep(database)


def save(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    """Replace the documents' graphs, and their scores by this method and these options. Each changes at once."""
    small: dict[Key, Scored] = {}
    for scored in documents:
        key = scored.corpus, scored.graph.document.id
        # Several callers' texts may come with one id, and are then stored in turn.
        if key in small:
            _save_small(database, list(small.values()), made)
            small.clear()
        if drafts.is_large(scored.graph):
            _save_large(database, scored, made)
        else:
            small[key] = scored
    if small:
        _save_small(database, list(small.values()), made)


def drop(database: Database, documents: Sequence[Row]) -> None:
    """Each has its `corpus`, its `id` and whether it is `long`."""

    def some(keys: Sequence[Row], transaction: Transaction) -> None:
        _lock(transaction, [{"corpus": key["corpus"], "id": key["id"]} for key in keys])
        _drop(transaction, keys)

    for start in range(0, len(documents), _DROPPED_AT_ONCE):
        database.atomically(partial(some, documents[start : start + _DROPPED_AT_ONCE]))
        drafts.sweep(database)
