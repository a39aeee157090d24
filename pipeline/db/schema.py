"""The schema and its migrations: the constraints, the metadata node, and upgrades from older formats."""

import uuid
from dataclasses import dataclass, field
from itertools import islice

from ..errors import DatabaseError
from ..graph import record
from ..runtime import progress
from .database import Database, statement

FORMAT = 2
_BATCH = 200


@dataclass(frozen=True)
class State:
    """The properties of (:CoherenceStore). Two states are equal if they show the same facts."""

    format: int = 0  # 0 where there is no such node
    id: str = str(uuid.UUID(int=0))
    revision: str = ""  # random, and new with each change to the facts
    counts: tuple[int, ...] = ()  # entities, facts and aliases
    edited: bool = field(default=False, compare=False)  # the counts are not those that we recorded
    loads: int = 0
    loading: bool = field(default=False, compare=False)
    dropping: str | None = field(default=None, compare=False)
    starter: bool = field(default=False, compare=False)  # the starter facts are yet to be loaded
    migrating: bool = field(default=False, compare=False)
    files: str = field(default="{}", compare=False)  # JSON: see facts.py
    knowledge: str | None = field(default=None, compare=False)  # the facts' digest, which tells stale scores

    @property
    def ready(self) -> bool:
        return self.format == FORMAT and not self.migrating


def state(database: Database) -> State:
    (row,) = database.read("setup/state")
    store, counts = row["store"] or {}, tuple(row["counts"])
    if store.get("format", FORMAT) > FORMAT:
        raise DatabaseError(
            f"The database at {database.connection.uri} has format {store['format']}, and this release reads up "
            f"to {FORMAT}. Upgrade text-coherence. Nothing was changed."
        )
    recorded = tuple(store.pop("counts", ()))
    # An unfinished load or drop has hidden facts, which the server counts too.
    if recorded and (store.get("loading") or "dropping" in store):
        counts = recorded
    known = {name: store[name] for name in State.__dataclass_fields__.keys() & store.keys()}
    return State(**known, counts=counts, edited=counts != recorded)


def create(database: Database, **properties: object) -> None:
    """Make the constraints and the store's node, unless they are there. Many commands may do so at once."""
    database.execute(*statement("setup/constraints").split(";"))
    properties |= {"id": str(uuid.uuid4()), "revision": str(uuid.uuid4()), "loads": 0}
    database.execute(statement("setup/create"), format=FORMAT, properties=properties)


def set_up(database: Database, *, starter: bool) -> None:
    """Make an empty store, or migrate an older one."""
    create(database, counts=(0, 0, 0), starter=starter)
    if state(database).migrating:
        with database.holding("migration", "upgrading the database") as holder:
            _migrate(holder)


def _migrate(database: Database) -> None:
    """From format 1. The new format is already marked, so no older release meets a mixture."""
    ids = (row["id"] for row in database.stream("migrate/find_records"))
    with progress.bar("Upgrading the database", unit="doc") as advance:
        while batch := list(islice(ids, _BATCH)):
            old = database.read("migrate/read_records", ids=batch)
            rows = [(row["id"], record.to_json(record.from_json(row["json"]))) for row in old]
            database.write("migrate/write_records", rows=rows)
            advance(len(batch))
    database.write("migrate/finish")
