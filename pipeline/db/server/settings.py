"""How to reach a server, and what the environment says about it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...errors import UsageError
from ...runtime import files
from .home import Home

HOST = "127.0.0.1"
USERNAME = "neo4j"
DATABASE = "neo4j"
SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")


@dataclass(frozen=True)
class Connection:
    """All that a driver needs."""

    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None  # None is the user's home database
    managed: bool


@dataclass(frozen=True)
class Settings:
    """The environment at one moment. A bad value is refused only when it is needed."""

    theirs: Connection
    folder: Path
    idle_minutes: str

    @classmethod
    def read(cls) -> "Settings":
        theirs = Connection(
            uri=os.environ.get("NEO4J_URI", "").strip(),
            username=os.environ.get("NEO4J_USERNAME") or USERNAME,
            password=os.environ.get("NEO4J_PASSWORD", ""),
            database=os.environ.get("NEO4J_DATABASE") or None,
            managed=False,
        )
        return cls(theirs, files.home(), os.environ.get("COHERENCE_IDLE_MINUTES", ""))

    @property
    def managed(self) -> bool:
        return not self.theirs.uri

    def home(self) -> Home:
        return Home(self.folder, self.idle_minutes)

    def require_managed(self, action: str) -> Home:
        if not self.managed:
            raise UsageError(
                f"Cannot {action} the server that NEO4J_URI names. Unset NEO4J_URI to {action} the managed one."
            )
        return self.home()

    def own_server(self) -> Connection:
        """The server that NEO4J_URI names."""
        address(self.theirs.uri)
        return self.theirs


def is_managed() -> bool:
    return Settings.read().managed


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
