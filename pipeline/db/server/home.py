"""Where the database is: an external server that NEO4J_URI names, or the managed server's home folder.

A store is a numbered folder of Neo4j's data, settings and logs. While it is being built, a marker file lies
beside it. The live store is the highest number without a marker, so removing the marker switches stores
atomically, and no lost or damaged file can make good data look like a leftover.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...errors import DatabaseError, UsageError
from ...runtime import files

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

    def address(self) -> tuple[str, int]:
        """The host and port. This is where a bad NEO4J_URI is refused."""
        if "@" in self.uri:
            raise UsageError(
                "NEO4J_URI holds a user name or password. Move them to NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        with suppress(ValueError):
            parts = urlsplit(self.uri)
            if parts.scheme in SCHEMES and parts.hostname:
                return parts.hostname, parts.port or 7687
        raise UsageError(
            f"NEO4J_URI is {self.uri!r}, which is not a Bolt address. Use one like bolt://localhost:7687."
        )


def external() -> Connection | None:
    """The server that NEO4J_URI names, if it is set."""
    if not (uri := os.environ.get("NEO4J_URI", "").strip()):
        return None
    username, password = os.environ.get("NEO4J_USERNAME") or USERNAME, os.environ.get("NEO4J_PASSWORD", "")
    return Connection(uri, username, password, os.environ.get("NEO4J_DATABASE") or None, managed=False)


@dataclass(frozen=True)
class ServerInfo:
    """The content of server.json: a server that has accepted queries. It may have died since."""

    store: str
    pid: int
    port: int
    idle_seconds: float


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        self._idle_minutes = os.environ.get("COHERENCE_IDLE_MINUTES") or "30"
        # Resolved, because processes are recognised by their tags, which hold this path.
        self.folder = (folder or files.home()).resolve()
        self.java_tag = f"-Dcoherence.home={self.folder}"
        self.watcher_tag = f"--watch-coherence-home={self.folder}"
        self.stores = self.folder / "stores"
        self.leases = self.folder / "leases"
        self.password_file = self.folder / "password"
        self.info_file = self.folder / "server.json"
        self.last_used_file = self.folder / "last-used"
        self.lock_file = self.folder / "server.lock"
        self.watcher_lock_file = self.folder / "watcher.lock"

    def create(self) -> None:
        for folder in self.folder, self.stores, self.leases, self.folder / "import":
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DatabaseError(
                f"Cannot use {error.filename or self.folder}: {error.strerror or error}. "
                "Check the free space and permissions there, or set COHERENCE_HOME to another folder."
            ) from None

    def idle_seconds(self) -> float:
        with suppress(ValueError):
            if float(self._idle_minutes) > 0:
                return float(self._idle_minutes) * 60
        raise UsageError(
            f"COHERENCE_IDLE_MINUTES is {self._idle_minutes!r}. Give a number above 0, or inf to stay up for good."
        )

    def password(self) -> str:
        """Empty if there is none."""
        return _read(self.password_file)

    def connection(self, port: int) -> Connection:
        return Connection(f"bolt://{HOST}:{port}", USERNAME, self.password(), DATABASE, managed=True)

    def info(self) -> ServerInfo | None:
        try:
            saved = json.loads(self.info_file.read_bytes())
            return ServerInfo(
                str(saved["store"]), int(saved["pid"]), int(saved["port"]), float(saved["idle_seconds"])
            )
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def save(self, info: ServerInfo) -> None:
        write_private(self.folder / "port", str(info.port))
        write_private(self.info_file, json.dumps(asdict(info)))

    def last_port(self) -> int:
        """The port of the last server, or 0."""
        port = _read(self.folder / "port")
        return int(port) if port.isdecimal() else 0

    def live_store(self) -> Path | None:
        return next((store for store in reversed(self._numbered()) if not _marker(store).exists()), None)

    def new_store(self) -> Path:
        """An empty store, which counts as a leftover until it is published."""
        store = self.stores / str(1 + max((int(store.name) for store in self._numbered()), default=0))
        write_private(_marker(store), "")
        store.mkdir()
        return store

    def publish(self, store: Path) -> None:
        _marker(store).unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """Delete every store but the live one. No process may be using them."""
        for store in set(self._numbered()) - {self.live_store()}:
            shutil.rmtree(store, ignore_errors=True)
        for marker in self.stores.glob("*.unfinished"):
            if not marker.with_suffix("").exists():
                marker.unlink()

    def _numbered(self) -> list[Path]:
        stores = (path for path in self.stores.glob("*") if path.name.isdecimal())
        return sorted(stores, key=lambda store: int(store.name))


def _marker(store: Path) -> Path:
    return store.with_suffix(".unfinished")


def _read(file: Path) -> str:
    return file.read_text("utf-8", "replace").strip() if file.exists() else ""


def write_private(file: Path, text: str) -> None:
    """Replace `file` atomically with one that only this user can read."""
    file.parent.mkdir(parents=True, exist_ok=True)
    part = file.with_name(file.name + ".part")
    with open(part, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    files.move(part, file)
