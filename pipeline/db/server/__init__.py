"""Fetches, starts and stops the managed Neo4j, or points at the user's own."""

from .control import connection, leased, start, status, stop
from .home import Home, Record
from .lifecycle import connection_to, running
from .locks import Lease, changing_knowledge, locked
from .settings import Connection, Settings
from .staging import Staging, rebuild, reopen, secluded

__all__ = [
    "Connection",
    "Home",
    "Lease",
    "Record",
    "Settings",
    "Staging",
    "changing_knowledge",
    "connection",
    "connection_to",
    "leased",
    "locked",
    "rebuild",
    "reopen",
    "running",
    "secluded",
    "start",
    "status",
    "stop",
]
