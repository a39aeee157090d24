"""Large changes to the managed database, through Neo4j's offline importer.

The importer can only make a new store. It is given all the facts; everything else (document graphs, the user's
own nodes, indexes, constraints and accounts) is copied across, and the new store takes over only when it is
complete. From before the copy until then, no other client can connect.
"""

import itertools
import logging
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..linking.table import OBJECT, SUBJECT, FactTable
from . import schema, server, versions
from .database import Database, statement
from .schema import State

log = logging.getLogger("coherence")
_BATCH = 5_000
_CHUNK = 200_000
# The importer writes about this many facts in the time that a batched write takes for one.
_SPEED_UP = 8
# Below this, batched writes are done before the importer has run and the server has started three times.
FEWEST_FACTS = 500_000
_BATCHED_FACTS_A_SECOND = 10_000


def _quoted(text: str) -> str:
    """The csv module would take twice as long, since it quotes each predicate anew."""
    return '"' + text.replace('"', '""') + '"'


def write_csv(table: FactTable, folder: Path) -> list[str]:
    """Write the importer's files, and return its arguments. Nodes are numbered as the store will have them."""
    entities = np.flatnonzero(table.entities())
    ids = np.zeros(len(table.names), np.int32)
    ids[entities] = np.arange(len(entities))
    sources, predicates = ([_quoted(text) for text in texts] for texts in (table.sources, table.predicates))
    names, aliases = table.names, table.are_aliases()

    def write(name: str, header: str, lines: Iterable[str]) -> None:
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="\n") as file:
            file.write(header + "\n")
            file.writelines(lines)

    def facts() -> Iterator[str]:
        for start in range(0, len(table), _CHUNK):
            rows = table.rows[:, start : start + _CHUNK][:, ~aliases[start : start + _CHUNK]]
            rows[SUBJECT], rows[OBJECT] = ids[rows[SUBJECT]], ids[rows[OBJECT]]
            values = zip(*rows.tolist(), strict=True)
            yield "".join(f"{sources[s]},{a},{predicates[p]},{b},{n}\n" for s, a, p, b, n in values)

    def nodes(indices: Iterable[Any], first: int) -> Iterator[str]:
        return (f"{id},{_quoted(names[index])}\n" for id, index in enumerate(indices, first))

    source, entity, _, alias, _ = table.rows[:, aliases]
    links = enumerate(zip(ids[entity], source, strict=True), len(entities))
    write("entities", ":ID,name", nodes(entities.tolist(), 0))
    write("facts", "source,:START_ID,predicate,:END_ID,count:long", facts())
    write("aliases", ":ID,name", nodes(alias, len(entities)))
    write("alias_of", ":START_ID,:END_ID,source", (f"{a},{b},{sources[s]}\n" for a, (b, s) in links))
    multiline = any("\n" in text or "\r" in text for text in itertools.chain(names, sources, predicates))
    return [
        "--nodes=Entity:CoherenceEntity=entities.csv",
        "--nodes=Alias:CoherenceAlias=aliases.csv",
        "--relationships=FACT=facts.csv",
        "--relationships=ALIAS_OF=alias_of.csv",
        "--id-type=actual",
        "--legacy-style-quoting=false",
        f"--multiline-fields={str(multiline).lower()}",
    ]


def _dump_others(database: Database, spool: IO[bytes]) -> bool:
    """Dump all but the facts. False if someone has edited facts in a way that the table cannot represent."""
    for kind in "nodes", "relationships":
        rows = map(dict, database.stream(f"rebuild/other_{kind}"))
        while batch := list(itertools.islice(rows, _BATCH)):
            if any(row.get("edited") or "CoherenceAlias" in row.get("labels", ()) for row in batch):
                return False
            # An unnamed temporary file of this process, so unpickling it is safe, and every property type survives.
            pickle.dump(batch, spool)
        pickle.dump([], spool)
    return True


def _restore_others(database: Database, spool: IO[bytes]) -> None:
    spool.seek(0)
    new: dict[str, str] = {}
    with database.session(write=True) as session:
        while nodes := pickle.load(spool):
            for name, wanted in ("entities", True), ("nodes", False):
                rows = [node for node in nodes if ("CoherenceEntity" in node["labels"]) == wanted]
                new.update(session.run(statement(f"rebuild/restore_{name}"), rows=rows).values())  # type: ignore[arg-type]
        while relationships := pickle.load(spool):
            rows = [row | {"start": new[row["start"]], "end": new[row["end"]]} for row in relationships]
            session.run(statement("rebuild/restore_relationships"), rows=rows).consume()


def _is_unchanged(database: Database, before: State, old: FactTable) -> bool:
    """An edit in place by another tool changes no count, and would be lost with the old store."""
    if schema.state(database) != before:
        return False
    if versions.fingerprint(versions.read_table(database, before)) == versions.fingerprint(old):
        return True
    database.write("knowledge/revise")
    return False


def rebuild(
    database: Database,
    lease: server.Lease | None,
    before: State,
    old: FactTable,
    table: FactTable,
    changed: int,
    finish: Callable[[Database], None],
) -> bool:
    """Replace the facts `old` by `table`, and run `finish` on the new store before it takes over.

    False, with nothing changed, where batched writes are the better way.
    """
    if lease is None or changed < FEWEST_FACTS:
        return False
    if database.read("rebuild/sizes")[0]["others"] + len(table) / _SPEED_UP > changed:
        return False
    with (
        lease.exclusive(changed / _BATCHED_FACTS_A_SECOND) as alone,
        tempfile.TemporaryFile(dir=lease.home.folder) as spool,
    ):
        if not alone:
            log.info("Writing in batches, since the database is in use.")
            return False
        with server.single_user_mode(lease.home) as connection, closing(Database(connection)) as private:
            definitions = [
                row["createStatement"]
                for kind in ("constraints", "indexes")
                for row in private.read(f"rebuild/{kind}")
            ]
            can_rebuild = _is_unchanged(private, before, old) and _dump_others(private, spool)
        if not can_rebuild:
            log.info("Writing in batches, since the database has been edited by other means.")
            server.reopen(lease.home)
            return False
        log.info("Rebuilding the database with Neo4j's offline importer.")
        with server.rebuild(lease.home) as staging:
            staging.run_importer(write_csv(table, staging.folder))
            with closing(Database(staging.start())) as staged:
                log.info("Building Neo4j's indexes, and copying the documents across.")
                staged.execute(*definitions)
                _restore_others(staged, spool)
                finish(staged)
    return True
