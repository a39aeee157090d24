"""Fetches, starts and stops the managed Neo4j, or points at the user's own."""

from .control import connection, leased, start, status, stop
from .home import Home
from .lifecycle import connection_to
from .locks import Lease, changing_knowledge
from .settings import Connection, Settings
from .staging import Staging, rebuild

__all__ = [
    "Connection",
    "Home",
    "Lease",
    "Settings",
    "Staging",
    "changing_knowledge",
    "connection",
    "connection_to",
    "leased",
    "rebuild",
    "start",
    "status",
    "stop",
]
