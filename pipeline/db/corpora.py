"""Stored corpora: their names, what in them is stale, and reading, pruning and dropping them."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from ..errors import InputError
from ..graph import GraphWithMeta, record
from ..runtime.release import built_by
from . import documents, origins
from .database import Database, Row

log = logging.getLogger("coherence")


def listed(database: Database) -> list[Row]:
    return database.read("documents/corpora")


def _require(database: Database, name: str) -> Row:
    found = {row["corpus"]: row for row in listed(database)}
    if name not in found:
        raise InputError(f"There is no corpus named {name!r}. Stored corpora: {', '.join(found) or 'none'}.")
    return found[name]


def free_names(database: Database, defaults: Mapping[str, str], taken: Mapping[str, str]) -> dict[str, str]:
    """For each path, the corpus that holds it, or else the shortest name that is not held or `taken`."""
    choices = {path: list(origins.names(default, path)) for path, default in defaults.items()}
    rows = database.read(
        "documents/corpus_paths", batch={"names": [n for names in choices.values() for n in names]}
    )
    paths = {row["name"]: row["path"] for row in rows} | dict(taken)
    found = {}
    for path, names in choices.items():
        own = [name for name in names if paths.get(name) == path]
        found[path] = name = next(iter(own or [name for name in names if not paths.get(name)]), path)
        if not own and name != defaults[path]:
            log.warning(
                "The corpus %r holds %s, so this is stored as %r. Name one with --corpus to choose.",
                *(defaults[path], paths[defaults[path]], name),
            )
        paths[name] = path
    return found


def _file_states() -> Callable[[Row], str | None]:
    """Tells why a stored document is no longer what its file holds. Each file is read once."""
    current = cache(lambda path: origins.file_hash(origins.real_path(path)))

    def state(row: Row) -> str | None:
        if row["path"] is None:
            return None
        if origins.is_gone(row["path"]):
            return "file gone"
        return None if current(row["path"]) in (None, row["file_hash"]) else "file changed"

    return state


def with_file_states(database: Database, rows: Sequence[Row], id: object) -> list[Row]:
    """A named query's rows, with what Cypher cannot see added to `stale`. Rows that have no `id` are about `id`."""
    keys = [(row["corpus"], row.get("id", str(id))) for row in rows]
    state = _file_states()
    states = {
        (r["corpus"], r["id"]): state(r) for r in database.read("documents/files", documents=[*set(keys)])
    }
    return [row | {"stale": states.get(key) or row["stale"]} for row, key in zip(rows, keys, strict=True)]


def graphs(database: Database, corpus: str, knowledge: str | None) -> Iterator[GraphWithMeta]:
    """Each stored graph of a corpus, by id. `knowledge` is the digest of the present facts, if they matter."""
    _require(database, corpus)
    file_state, reasons = _file_states(), Counter[str | None]()
    for row in database.stream("documents/read_graphs", corpus=corpus):
        settings = dict(part.split(":", 1) for part in row["settings"].split("|"))
        # These two shape the stored weights, and not the graph.
        del settings["projection"], settings["distance"]
        stale = file_state(dict(row))
        if not stale and knowledge and settings["knowledge"] not in ("none", knowledge):
            stale = "facts changed"
        if not stale and row["built_by"] != built_by():
            stale = "built by another release"
        reasons[stale] += 1
        # A text that was renamed has its first id in its record.
        yield GraphWithMeta(
            record.from_record(json.loads(row["json"]) | {"id": row["id"]}), settings, stale=stale
        )
    del reasons[None]
    if reasons:
        log.warning(
            "%d of the graphs in %r are stale (%s). Score their texts again, with --prune, to renew them.",
            *(reasons.total(), corpus, ", ".join(f"{reason}: {n}" for reason, n in reasons.items())),
        )


def prune(database: Database, corpus: str, has_left: Callable[[Row], bool]) -> None:
    """Remove the documents whose files are gone, and those that have left a file that is still there."""
    stored = database.read("documents/of_corpus", corpus=corpus)
    is_gone = cache(origins.is_gone)
    gone = [row for row in stored if row["path"] and (is_gone(row["path"]) or has_left(row))]
    documents.drop(database, gone)
    log.info("Removed %d document(s) from the corpus %r.", len(gone), corpus)
    if unknown := sum(row["path"] is None for row in stored):
        log.warning("%d document(s) of %r have no file on record, and stay.", unknown, corpus)


def drop(database: Database, name: str) -> Row:
    dropped = _require(database, name)
    documents.discard_uncommitted(database, name)
    while stored := database.read("documents/of_corpus", corpus=name):
        documents.drop(database, stored)
    database.write("documents/drop_corpus", corpus=name)
    return dropped
