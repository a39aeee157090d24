"""Bring the server up and down. Whoever changes anything here holds the lock on the server."""

import logging
import os
import shutil
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from ...errors import DatabaseError
from . import java, locks, processes
from .home import Home, Record, write_private
from .settings import DATABASE, HOST, USERNAME, Connection

START_SECONDS = 600  # Recovery after a crash can be slow, and so can a busy machine.
STOP_SECONDS = 60
PORT_ATTEMPTS = 3
ROOM_TO_STOP = 8 << 20

log = logging.getLogger("coherence")


def running(home: Home) -> Record | None:
    """The record of the live store's server, if that is alive."""
    record = home.record()
    if record is None or home.stores / record.store != home.live_store():
        return None
    return record if processes.find(record.pid, processes.java_tag(home)) else None


def connection_to(home: Home, port: int) -> Connection:
    return Connection(f"bolt://{HOST}:{port}", USERNAME, home.password(), DATABASE, managed=True)


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=2).close()
    except (OSError, UnicodeError):
        return False
    return True


def start_password_tool(home: Home, store: Path) -> "subprocess.Popen[bytes]":
    home.idle_seconds()  # A bad value is refused before anything is started.
    # First the watcher, so that no Java process is ever without one, wherever this command is killed.
    ensure_watcher(home)
    return java.start_password_tool(home, store)


def launch(
    home: Home, store: Path, password_tool: "subprocess.Popen[bytes] | None" = None, *, private: bool = False
) -> Record:
    """Start a server on `store` and wait until it accepts queries. A `private` one's port is not published."""
    idle_seconds = home.idle_seconds()
    ensure_watcher(home)
    if not java.has_accounts(store):
        tool = password_tool or start_password_tool(home, store)
        if processes.finish("Setting Neo4j's password", tool):
            reason = java.cause(java.password_output(store)).replace(home.password(), "...")
            raise DatabaseError(f"Neo4j's password could not be set: {reason}. {_advice(home, store)}")
    for attempt in range(PORT_ATTEMPTS):
        # The same port as before, so that other tools keep their settings.
        port = _free_port(0 if attempt or private else home.last_port())
        while private and port == home.last_port():
            port = _free_port(0)
        server = java.start_server(home, store, port)
        if not private:
            log.info("Starting Neo4j.")
        try:
            if _wait_until_ready(server, home, store, port):
                record = Record(store.name, server.pid, port, idle_seconds)
                if not private:
                    home.save(record)
                return record
        except BaseException:
            server.kill()
            server.wait()
            raise
        output = java.server_output(store)
        # Another program can take the port between our choosing it and Neo4j binding it.
        if b"Address already in use" not in output.read_bytes():
            break
    raise DatabaseError(f"Neo4j stopped while starting: {java.cause(output)}. {_advice(home, store)}")


@contextmanager
def private_server(home: Home, store: Path) -> Iterator[Connection]:
    """A server for the block, on which no other client's write can be acknowledged."""
    record = launch(home, store, private=True)
    grace = 0
    try:
        yield connection_to(home, record.port)
        grace = STOP_SECONDS
    finally:
        if process := processes.find(record.pid, processes.java_tag(home)):
            processes.end(process, grace_seconds=grace)


def reset_password(home: Home, store: Path) -> None:
    """Give our user a new password, and leave the other accounts as they are."""
    from neo4j import GraphDatabase

    ensure_watcher(home)
    password, port = os.urandom(24).hex(), _free_port(0)
    with TemporaryDirectory(dir=store) as folder:
        tls = _mutual_tls(Path(folder))
        auth = java.CERTIFICATE_AUTH.format(folder=Path(folder).relative_to(home.folder).as_posix())
        server = java.start_server(home, store, port, auth)
        try:
            if not _wait_until_listening(server, home, store, port):
                reason = java.cause(java.server_output(store))
                raise DatabaseError(f"Neo4j stopped while starting: {reason}. {_advice(home, store)}")
            with GraphDatabase.driver(f"bolt://{HOST}:{port}", ssl_context=tls) as driver:
                statement = "CREATE OR REPLACE USER $user SET PASSWORD $password CHANGE NOT REQUIRED"
                driver.execute_query(statement, user=USERNAME, password=password, database_="system")
        finally:
            server.kill()
            server.wait()
    # Last, so that a reset that is killed is begun again.
    write_private(home.password_file, password + "\n")


def _mutual_tls(folder: Path) -> ssl.SSLContext:
    """Write a new key and certificate, which both ends present and are all that either trusts."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=coherence")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    (folder / "public.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "private.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "trusted").mkdir()
    shutil.copy(folder / "public.crt", folder / "trusted")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(folder / "public.crt")
    context.load_cert_chain(folder / "public.crt", folder / "private.key")
    return context


def shut_down(home: Home) -> None:
    """End every Java process of this home, and delete what unfinished work has left."""
    record = running(home)
    # The record goes first, so that a half-stopped server is never handed out.
    home.record_file.unlink(missing_ok=True)
    if record and shutil.disk_usage(home.folder).free < ROOM_TO_STOP:
        # Neo4j would try for minutes to write a checkpoint.
        log.warning(
            "The disk under %s is full, so Neo4j is ended at once. Free some space: "
            "the next start recovers all that was stored.",
            home.folder,
        )
        record = None
    for process in processes.find_all(processes.java_tag(home)):
        processes.end(process, grace_seconds=STOP_SECONDS if record and record.pid == process.pid else 0)
    home.remove_leftovers()


def ensure_watcher(home: Home) -> None:
    if locks.is_locked(home.watcher_lock_file):
        return
    processes.spawn(
        [sys.executable, "-P", "-m", f"{__package__}.watcher", processes.watcher_tag(home)],
        output=home.folder / "watcher.log",
        folder=Path(home.folder.anchor),
        # The watcher must find this package however this process found it.
        environment=os.environ
        | {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)},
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


def _wait_until_listening(server: "subprocess.Popen[bytes]", home: Home, store: Path, port: int) -> bool:
    """Return False if the server exits first."""

    # An open port is not enough: it might be another program's, which must not be sent the password.
    def settled() -> bool:
        return server.poll() is not None or (is_listening(HOST, port) and processes.listens(server.pid, port))

    if not processes.wait("Starting Neo4j", settled, START_SECONDS):
        raise DatabaseError(f"Neo4j did not start within {START_SECONDS} s. {_advice(home, store)}")
    return server.poll() is None


def _wait_until_ready(server: "subprocess.Popen[bytes]", home: Home, store: Path, port: int) -> bool:
    from neo4j import GraphDatabase, Query
    from neo4j.exceptions import AuthError, DriverError, Neo4jError

    if not _wait_until_listening(server, home, store, port):
        return False
    target = connection_to(home, port)
    # Neo4j also listens when its database could not be opened. Only a query shows that.
    try:
        with (
            GraphDatabase.driver(target.uri, auth=(target.username, target.password)) as driver,
            driver.session(database=target.database) as session,
        ):
            session.run(Query("RETURN 1", timeout=START_SECONDS)).consume()
    except AuthError:
        raise DatabaseError(
            f"Neo4j refused the password in {home.password_file}. "
            "Write the right one there, or delete that file to have a new one made."
        ) from None
    except (DriverError, Neo4jError):
        reason = java.cause(store / "logs" / "debug.log")
        raise DatabaseError(f"Neo4j could not open its database: {reason}. {_advice(home, store)}") from None
    return True


def _advice(home: Home, store: Path) -> str:
    logs = f" Its logs are in {store / 'logs'}." if store == home.live_store() else ""
    return f"Check the free memory, and the disk space under {home.folder}.{logs}"
