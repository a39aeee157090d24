"""The files of the managed database.

A store is a numbered folder of Neo4j's data, settings and logs. While it is being built, a marker file lies
beside it. The live store is the highest number without a marker, so removing the marker switches stores
in one step, and no lost or damaged file can make good data look like a leftover.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ...errors import DatabaseError, UsageError
from ...runtime import files
from ...runtime.files import move

IDLE_MINUTES = 30.0


@dataclass(frozen=True)
class Record:
    """A server that has been seen to accept queries. It may have died since."""

    store: str
    pid: int
    port: int
    idle_seconds: float


class Home:
    def __init__(self, folder: Path | None = None, idle_minutes: str = "") -> None:
        self._idle_minutes = idle_minutes or IDLE_MINUTES
        # Resolved, because processes are recognised by this path.
        self.folder = (folder or files.home()).resolve()
        self.stores = self.folder / "stores"
        self.leases = self.folder / "leases"
        self.imports = self.folder / "import"
        self.password_file = self.folder / "password"
        self.record_file = self.folder / "server.json"
        self.port_file = self.folder / "port"
        self.last_used_file = self.folder / "last-used"
        self.lock_file = self.folder / "server.lock"
        self.watcher_lock_file = self.folder / "watcher.lock"

    def create(self) -> None:
        for folder in (self.folder, self.stores, self.leases, self.imports):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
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
        """The password, which is made on first use."""
        if self.password_file.exists() and (
            known := self.password_file.read_text("utf-8", "replace").strip()
        ):
            return known
        password = os.urandom(24).hex()
        write_private(self.password_file, password + "\n")
        return password

    def record(self) -> Record | None:
        try:
            saved = json.loads(self.record_file.read_bytes())
            return Record(
                str(saved["store"]), int(saved["pid"]), int(saved["port"]), float(saved["idle_seconds"])
            )
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def save(self, record: Record) -> None:
        write_private(self.port_file, str(record.port))
        write_private(self.record_file, json.dumps(asdict(record)))

    def last_port(self) -> int:
        """The port of the last server, or 0."""
        try:
            return int(self.port_file.read_bytes())
        except (OSError, ValueError):
            return 0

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
        live = self.live_store()
        for store in self._numbered():
            if store != live:
                shutil.rmtree(store, ignore_errors=True)
        for marker in self.stores.glob("*.unfinished"):
            if not marker.with_suffix("").exists():
                marker.unlink()

    def _numbered(self) -> list[Path]:
        stores = (path for path in self.stores.glob("*") if path.name.isdecimal())
        return sorted(stores, key=lambda store: int(store.name))


def _marker(store: Path) -> Path:
    return store.with_suffix(".unfinished")


def write_private(file: Path, text: str) -> None:
    """Replace `file` in one step with one that only this user can read."""
    draft = file.with_name(file.name + ".part")
    with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    move(draft, file)
