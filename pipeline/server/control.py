"""What commands ask for: a connection, and to start, stop or describe the server."""

from ..results import ServerStatus
from . import jars, java, lifecycle, locks, processes, settings, staging
from .home import Home, Record
from .settings import DATABASE, HOST, USERNAME, Connection


def connection() -> Connection:
    """The server that NEO4J_URI names, or else the managed one, which is started if need be."""
    if not settings.is_managed():
        return settings.own_server()
    home = Home()
    with locks.locked(home), home.explaining_errors():
        staging.require_no_rebuild(home)
        record = lifecycle.running(home)
        if record and home.password_file.exists() and lifecycle.is_listening(HOST, record.port):
            lifecycle.ensure_watcher(home)
        else:
            record = _start(home)
        home.last_used_file.touch()
        return lifecycle.connection_to(home, record.port)


def start() -> ServerStatus:
    """Start the managed server, unless it is up."""
    settings.require_managed("start")
    connection()
    return status()


def stop() -> ServerStatus:
    """Stop the managed server, if it is up. Its data stays."""
    settings.require_managed("stop")
    home = Home()
    if home.folder.exists():
        with locks.locked(home), home.explaining_errors():
            staging.require_no_rebuild(home)
            lifecycle.shut_down(home)
            for watcher in processes.find_all(processes.watcher_tag(home)):
                processes.end(watcher)
    return status()


def status() -> ServerStatus:
    """Describe the server, without starting it or waiting for other commands."""
    if not settings.is_managed():
        own = settings.own_server()
        return ServerStatus(
            running=lifecycle.is_listening(*settings.address(own.uri)),
            managed=False,
            uri=own.uri,
            username=own.username,
            password_file=None,
            database=own.database,
            home=None,
            version=None,
        )
    home = Home()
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
    if not home.password_file.exists():
        java.forget_password(store)
    record = lifecycle.launch(home, store)
    home.publish(store)
    return record
