"""Document graphs and their scores."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..errors import InputError
from ..graph import DocumentGraph, record
from ..graph.built import Built
from . import drafts
from .database import Database, Row, Transaction
from .graph_rows import graph_rows

Key = tuple[str, str]  # corpus, id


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
    """`layout` stands for where its headings were. `score` holds the properties of its Score node."""

    corpus: str
    text_hash: str
    layout: str
    graph: DocumentGraph
    score: Row | None = None

    @property
    def key(self) -> Row:
        return {"corpus": self.corpus, "id": self.graph.document.id}


def unchanged(database: Database, wanted: Sequence[tuple[str, ...]], made: Provenance) -> dict[Key, Row]:
    """The stored results for those (corpus, id, text hash, layout) that were scored as they would be now."""
    rows = database.read(
        "documents/unchanged", documents=wanted, settings=made.settings, signature=made.signature
    )
    return {(row.pop("corpus"), row.pop("id")): row for row in rows}


class _NoGraphError(Exception):
    """Rolls back a transaction that would leave a document without its graph."""


def _head(own: Scored, made: Provenance) -> Row:
    return own.key | {
        "text_hash": own.text_hash,
        "layout": own.layout,
        "settings": made.settings,
        "knowledge": made.knowledge,
        "sentences": len(own.graph),
        "entity_edges": len(own.graph.entity_edges().weight),
        "knowledge_edges": len(own.graph.knowledge_edges().weight),
    }


def _replace(transaction: Transaction, documents: Sequence[Scored], made: Provenance) -> set[Key]:
    """Store the documents and their scores. Returns those whose graphs the caller must now write."""
    method = {"method": made.method, "options": made.options}
    stale = transaction.run("documents/clear", documents=[_head(own, made) for own in documents], **method)
    scores = [own.key | own.score for own in documents if own.score]
    transaction.run("documents/write_scores", scores=scores, signature=made.signature, **method)
    return {(row["corpus"], row["id"]) for row in stale}


def _save_small(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    rows = [own.key | graph_rows(own.graph, made.projection, made.distance) for own in documents]

    def write(transaction: Transaction) -> None:
        stale = _replace(transaction, documents, made)
        transaction.run("documents/write_graphs", graphs=[g for g in rows if (g["corpus"], g["id"]) in stale])

    database.atomically(write)


def _save_large(database: Database, own: Scored, made: Provenance) -> None:
    def keep(transaction: Transaction) -> None:
        if _replace(transaction, [own], made):
            raise _NoGraphError

    def adopt(transaction: Transaction) -> None:
        if _replace(transaction, [own], made):
            transaction.run("drafts/adopt", **own.key)

    with suppress(_NoGraphError):
        return database.atomically(keep)
    with drafts.written(database, own.graph, made.projection, made.distance):
        database.atomically(adopt)


def save(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    """Replace the documents' graphs, and their scores by this method and these options. Each changes at once."""
    if small := [own for own in documents if not drafts.is_large(own.graph)]:
        _save_small(database, small, made)
    for own in documents:
        if drafts.is_large(own.graph):
            _save_large(database, own, made)
    drafts.sweep(database)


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
    for row in database.stream("documents/read_graphs", corpus=corpus):
        settings = dict(part.split(":", 1) for part in row["settings"].split("|"))
        # These two shape the stored weights, and not the graph.
        del settings["projection"], settings["distance"]
        yield Built(record.from_json(row["json"]), settings)


def drop_corpus(database: Database, name: str) -> Row:
    dropped = require_corpus(database, name)
    while database.write("documents/drop_some", corpus=name)[0]["dropped"]:
        drafts.sweep(database)
    database.write("documents/drop_corpus", corpus=name)
    return dropped
