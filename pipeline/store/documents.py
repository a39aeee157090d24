"""Document graphs and their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..graph import ROLE_NAMES, DocumentGraph, Edges, record
from ..graph.built import Built
from .database import Database, Row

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
    corpus: str
    text_hash: str
    graph: DocumentGraph
    value: float | None = None
    weakest: int | None = None
    strengths: tuple[float, ...] | None = None

    @property
    def key(self) -> Row:
        return {"corpus": self.corpus, "id": self.graph.document.id}


def unchanged(database: Database, wanted: Sequence[tuple[str, str, str]], made: Provenance) -> dict[Key, Row]:
    """The stored results for those (corpus, id, text hash) that were scored just as they would be now."""
    rows = database.read(
        "documents/unchanged", documents=wanted, settings=made.settings, signature=made.signature
    )
    return {(row.pop("corpus"), row.pop("id")): row for row in rows}


def _edge_rows(edges: Edges) -> list[tuple[int, int, float]]:
    return list(zip(*(column.tolist() for column in edges), strict=True))


def _graph_rows(graph: DocumentGraph, made: Provenance) -> Row:
    texts = graph.document.phrase_texts()
    place = {key: i for i, key in enumerate(texts)}
    matches = {
        (place[key], name)
        for link in graph.links
        for pair in link.entities
        for key, name in zip((link.first, link.second), pair, strict=True)
    }
    return {
        "json": record.to_json(graph),
        "sentences": [(i, s.text, s.start, s.end) for i, s in enumerate(graph.sentences)],
        "phrases": list(texts.items()),
        "mentions": [
            (i, place[key], ROLE_NAMES[role])
            for i, sentence in enumerate(graph.sentences)
            for key, role in sentence.phrase_roles().items()
        ],
        "entity_edges": _edge_rows(graph.entity_edges(made.projection, distance=made.distance)),
        "knowledge_edges": _edge_rows(graph.knowledge_edges()),
        "links": [
            (place[link.first], place[link.second], link.relatedness, link.facts) for link in graph.links
        ],
        "matches": sorted(matches),
    }


def save(database: Database, documents: Sequence[Scored], made: Provenance) -> None:
    """Replace the documents' graphs, and their scores by this method and these options, in one transaction."""
    heads = [
        own.key
        | {
            "text_hash": own.text_hash,
            "settings": made.settings,
            "knowledge": made.knowledge,
            "sentences": len(own.graph),
            "entity_edges": len(own.graph.entity_edges().weight),
            "knowledge_edges": len(own.graph.knowledge_edges().weight),
        }
        for own in documents
    ]
    graphs = {
        (own.corpus, own.graph.document.id): own.key | _graph_rows(own.graph, made) for own in documents
    }
    scores = [
        own.key | {"value": own.value, "weakest": own.weakest, "strengths": own.strengths}
        for own in documents
        if own.value is not None
    ]
    method = {"method": made.method, "options": made.options}
    with database.transaction() as transaction:
        stale = transaction.run("documents/clear", documents=heads, **method)
        transaction.run("documents/write_graphs", graphs=[graphs[row["corpus"], row["id"]] for row in stale])
        transaction.run("documents/write_scores", scores=scores, signature=made.signature, **method)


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
        pass
    database.write("documents/drop_corpus", corpus=name)
    return dropped
