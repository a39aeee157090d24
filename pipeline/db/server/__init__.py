"""The managed server's lifecycle: start, stop, and switch to a rebuilt store.

`leased`, `connection`, `stop` and `status` lock for themselves. The other functions need the server lock.
"""

import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from ssl import SSLContext
from tempfile import TemporaryDirectory

import psutil

from ...errors import DatabaseError, UsageError
from ...results import ServerStatus
from . import java, locks
from .home import DATABASE, HOST, USERNAME, ServerInfo, external, write_private
from .home import Connection as Connection
from .home import Home as Home
from .locks import Lease as Lease
from .locks import locked as locked

START_SECONDS = 600  # Recovery after a crash can be slow, and so can a busy machine.
STOP_SECONDS = 60
PORT_ATTEMPTS = 3
CHECKPOINT_BYTES = 8 << 20

log = logging.getLogger("coherence")


def is_managed() -> bool:
    return external() is None


def require_managed(action: str) -> Home:
    if external():
        raise UsageError(
            f"Cannot {action} the server that NEO4J_URI names. Unset NEO4J_URI to {action} the managed one."
        )
    return Home()


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=2).close()
    except (OSError, UnicodeError):
        return False
    return True


def running(home: Home) -> ServerInfo | None:
    """The live store's server, if it is alive."""
    info = home.info()
    if info and home.stores / info.store == home.live_store() and java.find(home.java_tag, info.pid):
        return info
    return None


def status() -> ServerStatus:
    """Describe the server, without starting it or waiting for other commands."""
    if given := external():
        up = is_listening(*given.address())
        return ServerStatus(up, False, given.uri, given.username, None, given.database or "", None, None)
    home = Home()
    with home.translating_errors():
        info = running(home)
    uri = f"bolt://{HOST}:{info.port}" if info else None
    return ServerStatus(
        bool(info), True, uri, USERNAME, home.password_file, DATABASE, home.folder, java.VERSION
    )


@contextmanager
def leased(home: Home, known: ServerInfo | None = None) -> Iterator[tuple[Lease, ServerInfo]]:
    """The managed server, started if need be. It is neither replaced nor found idle while the block lasts.

    The port of a `known` server, which the caller has used already, is not probed.
    """
    with ExitStack() as stack:
        with locked(home):
            info = running(home)
            if info and home.password() and (info == known or is_listening(HOST, info.port)):
                _ensure_watcher(home)
            else:
                shut_down(home)
                # A first store is published only once it works, so a killed start cannot leave half of one.
                store = home.live_store() or home.new_store()
                info = _start(home, store)
                home.publish(store)
            lease = Lease(home)
            stack.callback(lease.release)
        yield lease, info


def connection() -> Connection:
    """The managed server, started if need be."""
    with leased(home := require_managed("start")) as (_, info):
        return home.connection(info.port)


def stop() -> ServerStatus:
    """Stop the managed server, if it is up. Its data stays."""
    home = require_managed("stop")
    if home.folder.exists():
        with locked(home):
            shut_down(home)
            java.end(home.watcher_tag)
    return status()


def shut_down(home: Home) -> None:
    """End every Java process of this home, and delete what unfinished work has left."""
    info = running(home)
    # First, so that a half-stopped server is never handed out.
    home.info_file.unlink(missing_ok=True)
    if info and shutil.disk_usage(home.folder).free < CHECKPOINT_BYTES:
        # Neo4j would try for minutes to write a checkpoint.
        log.warning(
            "The disk under %s is full, so Neo4j is ended at once. Free some space: "
            "the next start recovers all that was stored.",
            home.folder,
        )
    elif info:
        java.end(home.java_tag, info.pid, grace_seconds=STOP_SECONDS)
    java.end(home.java_tag)
    home.remove_leftovers()


def reopen(home: Home) -> None:
    if (store := home.live_store()) and not running(home):
        _start(home, store)


@contextmanager
def single_user_mode(home: Home, store: Path | None = None) -> Iterator[Connection]:
    """A server for the block, on a port that no other client knows, so none can have a write acknowledged.

    By default it replaces the live store's server, which then stays down until `reopen` or `rebuild`.
    """
    if store is None:
        shut_down(home)
        store = home.live_store()
    assert store
    _ensure_password(home, store)
    with _launched(home, store, private=True) as info:
        _query(home, store, info.port)
        yield home.connection(info.port)
        java.end(home.java_tag, info.pid, grace_seconds=STOP_SECONDS)


class Staging:
    """A new store that no other command can see yet. `folder` is scratch space for the importer's files."""

    def __init__(self, home: Home, store: Path, servers: ExitStack) -> None:
        self._home, self._store, self._servers = home, store, servers
        self._connection: Connection | None = None
        self.folder = store / "scratch"
        self.folder.mkdir()

    def run_importer(self, arguments: list[str]) -> None:
        """Run `neo4j-admin database import full`, before `start`. File names may be relative to `folder`."""
        java.run_importer(self._home, self._store, self.folder, arguments)

    def start(self) -> Connection:
        """Start a server on this store, unless one is up. A home's first has no clients to keep out."""
        if self._connection is None and self._home.live_store():
            self._connection = self._servers.enter_context(single_user_mode(self._home, self._store))
        elif self._connection is None:
            self._connection = self._home.connection(_start(self._home, self._store).port)
        return self._connection


@contextmanager
def rebuild(home: Home) -> Iterator[Staging]:
    """Stop the server and yield an empty store, which replaces the live one if the block succeeds.

    Nobody else may have a lease.
    """
    home.idle_seconds()  # A bad value is refused before the work.
    shut_down(home)
    _ensure_watcher(home)
    store = home.new_store()
    try:
        if old := home.live_store():
            java.copy_accounts(old, store)
        with ExitStack() as servers:
            yield (staging := Staging(home, store, servers))
            # The old store is given up only for one that is known to open.
            staging.start()
        shutil.rmtree(staging.folder, ignore_errors=True)
        home.last_used_file.touch()
        home.publish(store)
        home.remove_leftovers()
    except BaseException:
        shut_down(home)
        raise
    reopen(home)


def _start(home: Home, store: Path) -> ServerInfo:
    """Start the server that commands share, and wait until it answers queries."""
    _ensure_password(home, store)
    log.info("Starting Neo4j.")
    with _launched(home, store, private=False) as info:
        # Neo4j also listens when its database could not be opened. Only a query shows that.
        _query(home, store, info.port)
        home.save(info)
    return info


def _ensure_password(home: Home, store: Path) -> None:
    """Give a new store the password. If that is lost, reset it and leave the other accounts as they are."""
    is_new = not java.has_accounts(store)
    if not home.password():
        password = secrets.token_hex(24)
        if not is_new:
            _reset_password(home, store, password)
        # After the reset, so that one that is killed is begun again.
        write_private(home.password_file, password + "\n")
    if is_new:
        java.set_initial_password(home, store)


def _reset_password(home: Home, store: Path, password: str) -> None:
    with TemporaryDirectory(dir=store) as folder:
        tls = java.write_certificate(Path(folder))
        auth = java.CERTIFICATE_AUTH.format(folder=Path(folder).relative_to(home.folder).as_posix())
        with _launched(home, store, private=True, auth=auth) as info:
            reset = f"CREATE OR REPLACE USER {USERNAME} SET PASSWORD $password CHANGE NOT REQUIRED"
            _query(home, store, info.port, reset, tls, password=password)
            java.end(home.java_tag, info.pid, grace_seconds=STOP_SECONDS)


@contextmanager
def _launched(
    home: Home, store: Path, *, private: bool, auth: str = java.PASSWORD_AUTH
) -> Iterator[ServerInfo]:
    """Start a server, and enter the block once it listens. It is killed if the block fails."""
    idle_seconds, usual_port = home.idle_seconds(), home.last_port()
    _ensure_watcher(home)
    output = store / "logs" / "console.log"
    for attempt in range(PORT_ATTEMPTS):
        # The same port as before, so that other tools keep their settings.
        port = _free_port(0 if attempt or private else usual_port)
        while private and port == usual_port:
            port = _free_port(0)
        server = java.start_server(home, store, port, auth)
        try:
            if not java.wait("Starting Neo4j", partial(_listens_or_ended, server, port), START_SECONDS):
                raise _failure(home, store, f"did not start within {START_SECONDS} s")
            if server.poll() is None:
                yield ServerInfo(store.name, server.pid, port, idle_seconds)
                return
        except BaseException:
            server.kill()
            server.wait()
            raise
        # Another program can take the port between our choosing it and Neo4j binding it.
        if b"Address already in use" not in output.read_bytes():
            break
    raise _failure(home, store, f"stopped while starting: {java.root_cause(output)}")


def _listens_or_ended(server: subprocess.Popen[bytes], port: int) -> bool:
    # An open port is not enough: it might be another program's, which must not be sent the password.
    with suppress(psutil.NoSuchProcess):
        sockets = psutil.Process(server.pid).net_connections("tcp4") if is_listening(HOST, port) else []
        if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets):
            return True
    return server.poll() is not None


def _query(
    home: Home, store: Path, port: int, cypher: str = "RETURN 1", tls: SSLContext | None = None, **values: str
) -> None:
    from ..database import neo4j

    auth = None if tls else (USERNAME, home.password())
    try:
        with (
            neo4j.GraphDatabase.driver(f"bolt://{HOST}:{port}", auth=auth, ssl_context=tls) as driver,
            driver.session(database=DATABASE) as session,
        ):
            session.run(neo4j.Query(cypher, timeout=START_SECONDS), values).consume()
    except neo4j.exceptions.AuthError:
        raise DatabaseError(
            f"Neo4j refused the password in {home.password_file}. "
            "Write the right one there, or delete that file to have a new one made."
        ) from None
    except (neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError):
        reason = java.root_cause(store / "logs" / "debug.log")
        raise _failure(home, store, f"could not open its database: {reason}") from None


def _failure(home: Home, store: Path, what: str) -> DatabaseError:
    logs = f" Its logs are in {store / 'logs'}." if store == home.live_store() else ""
    return DatabaseError(
        f"Neo4j {what}. Check the free memory, and the disk space under {home.folder}.{logs}"
    )


def _free_port(preferred: int) -> int:
    with socket.socket() as probe:
        if sys.platform == "linux":
            # Else the last server's closed connections block its port. Elsewhere this would hide a listener.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, preferred))
        except (OSError, OverflowError):
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _ensure_watcher(home: Home) -> None:
    """Call it before starting Java, so that no Java process is without one, wherever this command is killed."""
    if not locks.is_locked(home.watcher_lock_file):
        command = [sys.executable, "-P", "-m", f"{__name__}.watcher", home.watcher_tag]
        # The watcher must find this package however this process found it.
        env = os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}
        java.spawn(command, home.folder / "watcher.log", Path(home.folder.anchor), env)
