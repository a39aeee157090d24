"""The present facts, for callers that have no Connector."""

from .. import folders
from ..knowledge.snapshot import Snapshot
from . import versions
from .database import Database


def current(database: Database) -> tuple[Snapshot, versions.Facts]:
    facts = versions.current(database, folders.cache())
    return facts.snapshot(), facts
