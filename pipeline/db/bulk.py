"""Large changes to the managed database, through Neo4j's offline importer.

The importer can only make a new store. It is given all the facts; everything else (document graphs, the user's
own nodes, indexes, constraints and accounts) is copied across, and the new store takes over only when it is
complete. From before the copy until then, no other client can connect.
"""

import logging
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from ..linking.snapshot import fingerprint
from ..linking.table import OBJECT, SOURCE, SUBJECT, FactTable
from . import schema, server, versions
from .database import Database, Row, statement
from .schema import State

log = logging.getLogger("coherence")
_BATCH = 5_000
_ROWS_AT_ONCE = 200_000
# The importer writes about this many facts in the time that a batched write takes for one.
_SPEED_UP = 8
# Below this, batched writes are done before the importer has run and the server has started three times.
FEWEST_FACTS = 500_000
_BATCHED_FACTS_A_SECOND = 10_000


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def write_csv(table: FactTable, folder: Path) -> list[str]:
    """Write the importer's files, and return its arguments. Nodes are numbered as the store will have them."""
    entities = np.flatnonzero(table.entities())
    number = np.zeros(len(table.names), np.int32)
    number[entities] = np.arange(len(entities))
    sources, predicates = ([_quoted(text) for text in texts] for texts in (table.sources, table.predicates))
    aliases = table.are_aliases()

    def opened(name: str, header: str) -> IO[str]:
        file = (folder / f"{name}.csv").open("w", encoding="utf-8", newline="\n")
        file.write(header + "\n")
        return file

    with opened("entities", ":ID,name") as file:
        file.writelines(f"{i},{_quoted(table.names[name])}\n" for i, name in enumerate(entities.tolist()))
    with opened("facts", "source,:START_ID,predicate,:END_ID,count:long") as file:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.rows[:, start : start + _ROWS_AT_ONCE][:, ~aliases[start : start + _ROWS_AT_ONCE]]
            rows[SUBJECT], rows[OBJECT] = number[rows[SUBJECT]], number[rows[OBJECT]]
            lines = (
                f"{sources[s]},{a},{predicates[p]},{b},{n}\n"
                for s, a, p, b, n in zip(*rows.tolist(), strict=True)
            )
            file.write("".join(lines))
    with opened("aliases", ":ID,name") as nodes, opened("alias_of", ":START_ID,:END_ID,source") as links:
        columns = (table.rows[column][aliases] for column in (SOURCE, SUBJECT, OBJECT))
        for i, (source, entity, alias) in enumerate(zip(*columns, strict=True), len(entities)):
            nodes.write(f"{i},{_quoted(table.names[alias])}\n")
            links.write(f"{i},{number[entity]},{sources[source]}\n")
    multiline = any(
        "\n" in text or "\r" in text for texts in (table.names, sources, predicates) for text in texts
    )
    return [
        "--nodes=Entity:CoherenceEntity=entities.csv",
        "--nodes=Alias:CoherenceAlias=aliases.csv",
        "--relationships=FACT=facts.csv",
        "--relationships=ALIAS_OF=alias_of.csv",
        "--id-type=actual",
        "--legacy-style-quoting=false",
        f"--multiline-fields={str(multiline).lower()}",
    ]


def _batches(database: Database, name: str) -> Iterator[list[Row]]:
    rows = map(dict, database.stream(name))
    while batch := list(islice(rows, _BATCH)):
        yield batch


def _set_aside(database: Database, spool: IO[bytes]) -> bool:
    """Copy out all but the facts. False if someone has edited facts in a way that the table cannot carry."""
    for kind in "nodes", "relationships":
        for batch in _batches(database, f"rebuild/other_{kind}"):
            if any(row.get("edited") or "CoherenceAlias" in row.get("labels", ()) for row in batch):
                return False
            # A nameless file of this process, so unpickling it is safe, and every property type survives.
            pickle.dump(batch, spool)
        pickle.dump([], spool)
    return True


def _put_back(database: Database, spool: IO[bytes]) -> None:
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


def _is_as_read(database: Database, before: State, old: FactTable) -> bool:
    """An edit in place by another tool changes no count, and would be lost with the old store."""
    if schema.state(database) != before:
        return False
    if fingerprint(versions.read_table(database, before)) == fingerprint(old):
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
        with server.single_user_mode(lease.home) as connection, closing(Database(connection)) as still:
            definitions = [
                row["createStatement"]
                for kind in ("constraints", "indexes")
                for row in still.read(f"rebuild/{kind}")
            ]
            carried = _is_as_read(still, before, old) and _set_aside(still, spool)
        if not carried:
            log.info("Writing in batches, since the database has been edited by other means.")
            server.reopen(lease.home)
            return False
        log.info("Rebuilding the database with Neo4j's offline importer.")
        with server.rebuild(lease.home) as staging:
            staging.run_importer(write_csv(table, staging.folder))
            with closing(Database(staging.start())) as staged:
                log.info("Building Neo4j's indexes, and copying the documents across.")
                staged.execute(*definitions)
                _put_back(staged, spool)
                finish(staged)
    return True
