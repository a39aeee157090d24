"""Document graphs and their scores.

Planning a statement costs Neo4j as much as storing a hundred documents. It plans again for each size of a list
or a string among the parameters, so those are sent inside one map, `batch`. It also plans again as the store
grows, which the statements that only seek by index tell it to skip.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter

from ..errors import InputError
from ..graph import DocumentGraph, record
from ..graph.built import Built
from ..release import built_by
from . import drafts
from .database import Database, Row, Transaction
from .graph_rows import graph_rows

log = logging.getLogger("coherence")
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


@dataclass(frozen=True)
class Scored:
    """`layout` stands for where its headings were. `score` holds the properties of its Score node.

    One that is not `named` has an id that the caller did not choose, so it moves an earlier text aside.
    """

    corpus: str
    text_hash: str
    layout: str
    graph: DocumentGraph
    score: Row | None = None
    named: bool = True

    @property
    def key(self) -> Row:
        return {"corpus": self.corpus, "id": self.graph.document.id}


def unchanged(database: Database, wanted: Sequence[tuple[str, ...]], made: Provenance) -> dict[Key, Row]:
    """The stored results for those (corpus, id, text hash, layout) that were scored as they would be now."""
    batch = {"documents": wanted, "settings": made.settings, "signature": made.signature}
    rows = database.read("documents/unchanged", batch=batch | {"built_by": built_by()})
    return {(row.pop("corpus"), row.pop("id")): row for row in rows}


class _NoGraphError(Exception):
    """Rolls back a transaction that would leave a document without its graph."""


def _head(scored: Scored, made: Provenance) -> Row:
    return scored.key | {
        "text_hash": scored.text_hash,
        "layout": scored.layout,
        "settings": made.settings,
        "knowledge": made.knowledge,
        "built_by": built_by(),
        "sentences": len(scored.graph),
        "entity_edges": len(scored.graph.entity_edges().weight),
        "knowledge_edges": len(scored.graph.knowledge_edges().weight),
    }


def _lock(transaction: Transaction, keys: Sequence[Row]) -> None:
    transaction.lock(*(drafts.lock_name("document", **key) for key in keys))


def _move_aside(transaction: Transaction, documents: Sequence[Scored]) -> bool:
    """Give the earlier texts under these ids new ones. Returns whether that left waste."""
    rows = [scored.key | {"text_hash": scored.text_hash} for scored in documents]
    taken = transaction.run("documents/move_aside", documents=rows)
    if taken:
        # These texts were moved aside once before. The later copy stays, with the scores of both.
        transaction.run("documents/pass_scores", documents=taken)
        transaction.run("documents/drop", documents=[row | {"id": row["aside"]} for row in taken])
        transaction.run("documents/move_aside", documents=rows)
    return any(row["long"] for row in taken)


def _replace(
    transaction: Transaction, documents: Sequence[Scored], made: Provenance
) -> tuple[set[Key], bool]:
    """Store the documents and their scores.

    Returns those whose graphs the caller must now write, and whether there is waste to sweep.
    """
    _lock(transaction, [scored.key for scored in documents])
    unnamed = [scored for scored in documents if not scored.named]
    waste = bool(unnamed) and _move_aside(transaction, unnamed)
    method = {"method": made.method, "options": made.options}
    heads = [_head(scored, made) for scored in documents]
    new = set(map(_key, transaction.run("documents/add", batch={"documents": heads})))
    old = [head for head in heads if _key(head) not in new]
    stale = transaction.run("documents/clear", batch=method | {"documents": old}) if old else []
    common = method | {"signature": made.signature, "built_by": built_by()}
    scores = [
        scored.key | {"score": scored.score | common | {"layout": scored.layout}}
        for scored in documents
        if scored.score
    ]
    transaction.run("documents/write_scores", batch={"scores": scores})
    return new.union(map(_key, stale)), waste or any(row["long"] for row in stale)


def _save_small(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    rows = [scored.key | graph_rows(scored.graph, made.projection, made.distance) for scored in documents]

    def write(transaction: Transaction) -> bool:
        stale, waste = _replace(transaction, documents, made)
        if graphs := [row for row in rows if _key(row) in stale]:
            transaction.run("documents/write_graphs", batch={"graphs": graphs})
        return waste

    if database.atomically(write):
        drafts.sweep(database)


def _save_large(database: Database, scored: Scored, made: Provenance) -> None:
    def keep(transaction: Transaction) -> None:
        if _replace(transaction, [scored], made)[0]:
            raise _NoGraphError

    def adopt(transaction: Transaction) -> None:
        if _replace(transaction, [scored], made)[0]:
            transaction.run("drafts/adopt", **scored.key)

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


def corpora(database: Database) -> list[Row]:
    return database.read("documents/corpora")


def require_corpus(database: Database, name: str) -> Row:
    found = {row["corpus"]: row for row in corpora(database)}
    if name not in found:
        raise InputError(f"There is no corpus named {name!r}. Stored corpora: {', '.join(found) or 'none'}.")
    return found[name]


def graphs(database: Database, corpus: str) -> Iterator[Built]:
    """Each stored graph of a corpus, by id."""
    require_corpus(database, corpus)
    older = 0
    for row in database.stream("documents/read_graphs", corpus=corpus):
        settings = dict(part.split(":", 1) for part in row["settings"].split("|"))
        # These two shape the stored weights, and not the graph.
        del settings["projection"], settings["distance"]
        older += row["built_by"] != built_by()
        # A text that was moved aside has its first id in its record.
        yield Built(record.from_record(json.loads(row["json"]) | {"id": row["id"]}), settings)
    if older:
        log.warning(
            "%d of the graphs in %r were built by another release. Score their texts again to renew them.",
            older,
            corpus,
        )


def drop_corpus(database: Database, name: str) -> Row:
    dropped = require_corpus(database, name)

    def some(transaction: Transaction) -> bool:
        keys = transaction.run("documents/of_corpus", corpus=name, most=_DROPPED_AT_ONCE)
        _lock(transaction, keys)
        transaction.run("documents/drop", documents=keys)
        return bool(keys)

    drafts.discard(database, name)
    while database.atomically(some):
        drafts.sweep(database)
    database.write("documents/drop_corpus", corpus=name)
    return dropped
