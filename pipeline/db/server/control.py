"""What commands ask for: a connection, and to start, stop or describe the server."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...results import ServerStatus
from . import jars, java, lifecycle, locks, processes
from .home import Home, Record
from .settings import DATABASE, HOST, USERNAME, Connection, Settings, address


@contextmanager
def leased(home: Home, known: Record | None = None) -> Iterator[tuple[locks.Lease, Record]]:
    """The managed server, started if need be. It is neither replaced nor found idle while the block lasts.

    A `known` server, which the caller has used already, is checked less.
    """
    with ExitStack() as stack:
        with locks.locked(home):
            record = lifecycle.running(home)
            listening = record and (record == known or lifecycle.is_listening(HOST, record.port))
            if record and listening and home.password_file.exists():
                lifecycle.ensure_watcher(home)
            else:
                record = _start(home)
            lease = locks.Lease(home)
            stack.callback(lease.release)
        yield lease, record


def connection() -> Connection:
    """The server that NEO4J_URI names, or else the managed one, which is started if need be."""
    settings = Settings.read()
    if not settings.managed:
        return settings.own_server()
    home = settings.home()
    with leased(home) as (_, record):
        return lifecycle.connection_to(home, record.port)


def start() -> ServerStatus:
    """Start the managed server, unless it is up."""
    Settings.read().require_managed("start")
    connection()
    return status()


def stop() -> ServerStatus:
    """Stop the managed server, if it is up. Its data stays."""
    home = Settings.read().require_managed("stop")
    if home.folder.exists():
        with locks.locked(home):
            lifecycle.shut_down(home)
            for watcher in processes.find_all(processes.watcher_tag(home)):
                processes.end(watcher)
    return status()


def status() -> ServerStatus:
    """Describe the server, without starting it or waiting for other commands."""
    settings = Settings.read()
    if not settings.managed:
        theirs = settings.own_server()
        return ServerStatus(
            running=lifecycle.is_listening(*address(theirs.uri)),
            managed=False,
            uri=theirs.uri,
            username=theirs.username,
            password_file=None,
            database=theirs.database or "",
            home=None,
            version=None,
        )
    home = settings.home()
    with home.explaining_errors():
        record = lifecycle.running(home)
    return ServerStatus(
        running=record is not None,
        managed=True,
        uri=f"bolt://{HOST}:{record.port}" if record else None,
        username=USERNAME,
        password_file=home.password_file,
        database=DATABASE,
        home=home.folder,
        version=jars.VERSION,
    )


def _start(home: Home) -> Record:
    lifecycle.shut_down(home)
    # A first store is published only once it works, so a start that is killed cannot leave half of one.
    store = home.live_store() or home.new_store()
    if java.has_accounts(store) and not home.password_file.exists():
        lifecycle.reset_password(home, store)
    record = lifecycle.launch(home, store)
    home.publish(store)
    return record
