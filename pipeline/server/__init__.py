"""Fetches, starts and stops the managed Neo4j, or points at the user's own."""

from .control import connection, start, status, stop
from .locks import changing_knowledge, exclusive, in_use
from .settings import Connection
from .staging import Staging, rebuild

__all__ = [
    "Connection",
    "Staging",
    "changing_knowledge",
    "connection",
    "exclusive",
    "in_use",
    "rebuild",
    "start",
    "status",
    "stop",
]
