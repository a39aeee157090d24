"""How to reach a server, and what the environment says about it."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..errors import UsageError

HOST = "127.0.0.1"
USERNAME = "neo4j"
DATABASE = "neo4j"
IDLE_MINUTES = 30.0
SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")


@dataclass(frozen=True)
class Connection:
    """All that a driver needs."""

    uri: str
    username: str
    password: str = field(repr=False)
    database: str
    managed: bool


def is_managed() -> bool:
    return not os.environ.get("NEO4J_URI", "").strip()


def require_managed(action: str) -> None:
    if not is_managed():
        raise UsageError(
            f"Cannot {action} the server that NEO4J_URI names. Unset NEO4J_URI to {action} the managed one."
        )


def own_server() -> Connection:
    """The server that NEO4J_URI names."""
    uri = os.environ["NEO4J_URI"].strip()
    address(uri)
    return Connection(
        uri=uri,
        username=os.environ.get("NEO4J_USERNAME") or USERNAME,
        password=os.environ.get("NEO4J_PASSWORD", ""),
        database=os.environ.get("NEO4J_DATABASE") or DATABASE,
        managed=False,
    )


def address(uri: str) -> tuple[str, int]:
    """The host and port in the value of NEO4J_URI."""
    if "@" in uri:
        raise UsageError(
            "NEO4J_URI holds a user name or password. Move them to NEO4J_USERNAME and NEO4J_PASSWORD."
        )
    try:
        parts = urlsplit(uri)
        if parts.scheme in SCHEMES and parts.hostname:
            return parts.hostname, parts.port or 7687
    except ValueError:
        pass
    raise UsageError(
        f"NEO4J_URI is {uri!r}, which is not a Bolt address. Use one like bolt://localhost:7687."
    )


def idle_seconds() -> float:
    value = os.environ.get("COHERENCE_IDLE_MINUTES") or IDLE_MINUTES
    try:
        if float(value) > 0:
            return float(value) * 60
    except ValueError:
        pass
    raise UsageError(
        f"COHERENCE_IDLE_MINUTES is {value!r}. Give a number above 0, or inf to stay up for good."
    )
